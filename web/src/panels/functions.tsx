/** Every function, and for the chosen one who calls it and what it calls. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { type FunctionTime, hotFunctions, neighboursOf } from "../analysis/tally";
import { functionColumn, moduleColumn, SELF_HINT, timeWithShare, TOTAL_HINT } from "../ui/columns";
import { FunctionFacts, functionKeys } from "../ui/FunctionDetail";
import { FunctionName, Link } from "../ui/names";
import { Table } from "../ui/Table";
import { toCallers, useSelection, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const fnOf = (row: FunctionTime): number => row.fn;
const totalOf = (row: FunctionTime): number => row.totalNs;

const SIDES = {
  callers: {
    label: "Callers",
    heading: "Called by",
    hint: "The chosen function's time, when called from here",
    nothing: "It is the first function of its stacks.",
  },
  callees: {
    label: "Callees",
    heading: "Calls",
    hint: "This function's time, when called from the chosen one",
    nothing: "All of its time is its own.",
  },
};

function Neighbours(props: { of: FunctionTime; side: keyof typeof SIDES }): ComponentChildren {
  const { of, side } = props;
  const viewer = useViewer();
  const selection = useSelection();
  const rows = useMemo(() => neighboursOf(selection, of.fn, side), [selection, of, side]);
  const { label, heading, hint, nothing } = SIDES[side];
  const follow = (row: FunctionTime): void => viewer.go(...toCallers(row.fn));
  const show = (row: FunctionTime): ComponentChildren => (
    <Link isInRow onClick={() => follow(row)}>
      <FunctionName fn={row.fn} />
    </Link>
  );
  return (
    <Table
      {...{ label, rows, nothing }}
      isAside
      columns={[
        { ...functionColumn(viewer.profile, fnOf, "function", heading), show },
        timeWithShare("total_ns", "Time", totalOf, of.totalNs, hint),
      ]}
      keyOf={fnOf}
      keys={(row) => functionKeys(viewer, selection, row.fn)}
      onOpen={follow}
    />
  );
}

function Body(): ComponentChildren {
  const viewer = useViewer();
  const selection = useSelection();
  return (
    <Table<FunctionTime>
      label="Functions"
      rows={hotFunctions(selection)}
      columns={[
        functionColumn(viewer.profile, fnOf),
        timeWithShare("self_ns", "Self", (row) => row.selfNs, selection.ns, SELF_HINT),
        timeWithShare("total_ns", "Total", totalOf, selection.ns, TOTAL_HINT),
        moduleColumn(viewer.profile, fnOf),
      ]}
      keyOf={fnOf}
      keys={(row) => functionKeys(viewer, selection, row.fn)}
      onOpen={(row) => functionKeys(viewer, selection, row.fn).s()}
      nothing={`No ${selection.measure.noun}`}
      detail={(row) => (
        <aside class="detail butterfly" aria-label="Callers and callees">
          <Neighbours of={row} side="callers" />
          <FunctionFacts selection={selection} fn={row.fn} />
          <Neighbours of={row} side="callees" />
        </aside>
      )}
    />
  );
}

export const functionsPanel: Panel = {
  id: "functions",
  title: "Callers and callees",
  group: "Code",
  icon: "callers",
  views: ["functions", "callers", "callees"],
  isMeasured: true,
  searches: "functions",
  Body,
};

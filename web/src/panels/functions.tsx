/** Every function, and for the chosen one who calls it and what it calls. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { CPU } from "../analysis/measures";
import type { Selection } from "../analysis/selection";
import { type FunctionTime, hotFunctions, neighboursOf } from "../analysis/tally";
import { cached } from "../data/cached";
import { countsAround, countsOf, hasCounts } from "../data/calls";
import type { Profile } from "../data/profile";
import { type Column, column, functionColumn, measuredColumn, moduleColumn } from "../ui/columns";
import { FunctionFacts, functionKeys } from "../ui/FunctionDetail";
import { Warnings } from "../ui/messages";
import { FunctionName, Link } from "../ui/names";
import { Table } from "../ui/Table";
import { toCallers, useSelection, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const fnOf = (row: FunctionTime): number => row.fn;
const totalOf = (row: FunctionTime): number => row.total;

/** A function may be called and never sampled. Under a filter it is not known to belong. */
function withCounted(
  selection: Selection,
  rows: FunctionTime[],
  counts: Iterable<number>,
): FunctionTime[] {
  if (selection.scope.isFiltered || selection.measure !== CPU) return rows;
  const listed = new Set(rows.map(fnOf));
  return [
    ...rows,
    ...[...counts].filter((fn) => !listed.has(fn)).map((fn) => ({ fn, self: 0, total: 0 })),
  ];
}

const rowsOf = cached((selection: Selection) => {
  const called = [...countsOf(selection.profile)].filter(([, { calls }]) => calls > 0);
  return withCounted(
    selection,
    hotFunctions(selection),
    called.sort((a, b) => b[1].calls - a[1].calls).map(([fn]) => fn),
  );
});

function countColumns(
  profile: Profile,
  countOf: (fn: number) => number | undefined,
): Column<FunctionTime>[] {
  const value = (row: FunctionTime): number | null => countOf(row.fn) ?? null;
  const more = { hint: "In the whole run, whatever the filters", width: "100px" };
  return hasCounts(profile) ? [column("calls", "Calls", "count", value, more)] : [];
}

const SIDES = {
  callers: {
    label: "Callers",
    heading: "Called by",
    hint: "The chosen function's total, when called from here",
    nothing: "It is the first function of its stacks.",
  },
  callees: {
    label: "Callees",
    heading: "Calls to",
    hint: "This function's total, when called from the chosen one",
    nothing: "It calls nothing that was seen.",
  },
};

function Neighbours(props: { of: FunctionTime; side: keyof typeof SIDES }): ComponentChildren {
  const { of, side } = props;
  const viewer = useViewer();
  const selection = useSelection();
  const counts = useMemo(() => countsAround(viewer.profile, of.fn, side), [of.fn, side]);
  const rows = useMemo(
    () => withCounted(selection, neighboursOf(selection, of.fn, side), counts.keys()),
    [selection, counts],
  );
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
        {
          ...functionColumn(viewer.profile, fnOf, "function", heading),
          show,
          width: "minmax(110px, 1fr)",
        },
        ...countColumns(viewer.profile, (fn) => counts.get(fn)),
        { ...measuredColumn({ ...selection, amount: of.total }, "total", totalOf), hint },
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
    <>
      {hasCounts(viewer.profile) && <Warnings texts={viewer.profile.warningsOf("calls")} />}
      <Table<FunctionTime>
        label="Functions"
        rows={rowsOf(selection)}
        columns={[
          functionColumn(viewer.profile, fnOf),
          measuredColumn(selection, "self", (row) => row.self),
          measuredColumn(selection, "total", totalOf, hasCounts(viewer.profile)),
          ...countColumns(viewer.profile, (fn) => countsOf(viewer.profile).get(fn)?.calls),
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
    </>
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

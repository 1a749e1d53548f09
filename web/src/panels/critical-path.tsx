import type { ComponentChildren } from "preact";
import { pathTime } from "../analysis/critical-path";
import { lackOfWaits, PATH } from "../analysis/measures";
import { select, type Selection } from "../analysis/selection";
import { type FunctionTime, heaviestFirst, tallyFunctions } from "../analysis/tally";
import { cached } from "../data/cached";
import { column, functionColumn, timeWithShare, TOTAL_HINT } from "../ui/columns";
import { functionKeys } from "../ui/FunctionDetail";
import { Footnote } from "../ui/messages";
import { Link } from "../ui/names";
import { Table } from "../ui/Table";
import { settings, toView, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

/** In the order of the path's kinds. */
const KIND_COLUMNS = [
  ["running_ns", "Running", "With nobody on the path waiting for it"],
  ["awaited_ns", "Awaited", "Running while the next thread on the path waits"],
  ["blocked_ns", "Blocked", "On the outside: a sleep, a file, a time-out"],
  ["hand_over_ns", "Hand-over", "Woken, but not yet running"],
];

const rowsOf = cached((selection: Selection): FunctionTime[] => {
  const { byKind } = pathTime(selection.scope);
  const rows = Array.from(tallyFunctions(selection).total, (under, fn) => {
    const self = byKind.reduce((sum, ns) => sum + ns[fn], 0);
    return { fn, self, total: fn ? under : self };
  });
  return heaviestFirst(rows.filter(({ total }) => total > 0));
});

function Body(): ComponentChildren {
  const viewer = useViewer();
  const { profile, scope, go } = viewer;
  const selection = select(scope, PATH);
  const { byKind } = pathTime(scope);
  const showIn = (view: string) => () => go(...toView(view), settings.measure.to(PATH.id));
  return (
    <>
      <Table<FunctionTime>
        label="Critical path"
        rows={rowsOf(selection)}
        columns={[
          functionColumn(profile, (row) => row.fn),
          timeWithShare("self_ns", "Self", (row) => row.self, selection.amount),
          column("total_ns", "Total", "time", (row) => row.total, { hint: TOTAL_HINT }),
          ...KIND_COLUMNS.map(([name, heading, hint], kind) =>
            column(name, heading, "time", (row: FunctionTime) => byKind[kind][row.fn], { hint }),
          ),
        ]}
        keyOf={(row) => row.fn}
        keys={(row) => functionKeys(viewer, selection, row.fn)}
        onOpen={(row) => functionKeys(viewer, selection, row.fn).s()}
        nothing="Nothing is on the path"
      />
      <Footnote>
        The chain of work and waits that set the elapsed time. A function's time on it is an upper
        bound on what it can gain. See it as a <Link onClick={showIn("flame")}>flame graph</Link> or
        a <Link onClick={showIn("top-down")}>call tree</Link>.
      </Footnote>
    </>
  );
}

export const criticalPathPanel: Panel = {
  id: "critical-path",
  title: "Critical path",
  group: "Threads",
  icon: "path",
  views: ["critical-path", "critical-tree"],
  showsCpuTime: true,
  searches: "functions",
  lack: lackOfWaits,
  Body,
};

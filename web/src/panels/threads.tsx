import type { ComponentChildren } from "preact";
import { CPU } from "../analysis/measures";
import { select } from "../analysis/selection";
import { type ThreadTime, threadTimes } from "../analysis/thread-time";
import type { Thread } from "../data/profile";
import { column, timeWithShare } from "../ui/columns";
import { StackedBar } from "../ui/controls";
import * as format from "../ui/format";
import { Footnote } from "../ui/messages";
import { Table } from "../ui/Table";
import { settings, toView, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const known = (id: number): number | null => (id < 0 ? null : id);
const knownNs = (row: ThreadTime): number => row.cpuNs + (row.readyNs ?? 0) + (row.blockedNs ?? 0);

function Body(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const rows = threadTimes(scope);
  const of = (row: ThreadTime): Thread => profile.threads[row.id];
  const longestNs = rows.reduce((most, row) => Math.max(most, knownNs(row)), 1);
  const states = (row: ThreadTime): ComponentChildren => (
    <StackedBar
      parts={{ running: row.cpuNs, ready: row.readyNs ?? 0, blocked: row.blockedNs ?? 0 }}
      whole={longestNs}
    />
  );
  return (
    <>
      <Table<ThreadTime>
        label="Threads"
        rows={rows}
        columns={[
          column("name", "Thread", "text", (row) => of(row).name),
          column("tid", "TID", "id", (row) => known(of(row).tid)),
          column("process", "Process", "text", (row) => format.process(profile, row.id)),
          column("pid", "PID", "id", (row) => known(of(row).pid)),
          timeWithShare("cpu_ns", "Running", (row) => row.cpuNs, select(scope, CPU).amount),
          column("ready_ns", "Ready", "time", (row) => row.readyNs, { hint: "Waiting for a CPU" }),
          column("blocked_ns", "Blocked", "time", (row) => row.blockedNs),
          column("lifetime_ns", "Lifetime", "time", (row) => of(row).lifetimeNs),
          column("states", "", "count", knownNs, { show: states, width: "minmax(100px, 1.5fr)" }),
        ]}
        keyOf={(row) => row.id}
        onOpen={(row) =>
          go(...toView("flame"), settings.threads.to([row.id]), settings.lane.to([]))
        }
        nothing="No thread ran"
      />
      <Footnote>
        Enter or a double click shows a thread's flame graph.
        {(scope.filtersCode || scope.filtersRegions) &&
          " Ready and blocked time are unknown under a filter on code or regions."}
      </Footnote>
    </>
  );
}

export const threadsPanel: Panel = {
  id: "threads",
  title: "Threads",
  group: "Threads",
  icon: "threads",
  views: ["threads"],
  showsCpuTime: true,
  searches: "threads",
  lack: ({ summary }) =>
    summary.threads === null
      ? "The imported file names no threads. `dwell run` records them."
      : null,
  Body,
};

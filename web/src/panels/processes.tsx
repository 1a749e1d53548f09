/** CPU time by process: in its own code, and in the kernel. */
import type { ComponentChildren } from "preact";
import { CPU } from "../analysis/measures";
import { keptSamples } from "../analysis/samples";
import type { Scope } from "../analysis/scope";
import { select } from "../analysis/selection";
import { cached } from "../data/cached";
import { samplesOf } from "../data/events";
import type { Profile } from "../data/profile";
import type { Change } from "../ui/address";
import { column, timeWithShare } from "../ui/columns";
import { Legend, StackedBar } from "../ui/controls";
import * as format from "../ui/format";
import { Footnote } from "../ui/messages";
import { Link } from "../ui/names";
import { Table } from "../ui/Table";
import { settings, toView, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const MOST_IN_SUMMARY = 6;

interface Row {
  id: number;
  name: string;
  pid: number;
  threads: number[];
  cpuNs: number;
  kernelNs: number;
  notSampledNs: number;
}

const userTime = (row: Row): number => row.cpuNs - row.kernelNs - row.notSampledNs;

/** The agent's samples give time in the kernel to the code that asked for it. */
const tellsKernel = ({ summary }: Profile): boolean =>
  summary.sees_kernel === true && ["kernel", "perf"].includes(summary.sampler ?? "");

const rowsOf = cached((scope: Scope): Row[] => {
  const { profile } = scope;
  const byId = new Map<number, Row>();
  const rowOfThread = profile.threads.map(({ processId: id, pid }, thread) => {
    const row = byId.get(id) ?? {
      id,
      name: format.process(profile, thread),
      pid,
      threads: [],
      cpuNs: 0,
      kernelNs: 0,
      notSampledNs: 0,
    };
    byId.set(id, row);
    if (scope.threads[thread]) row.threads.push(thread);
    return row;
  });
  const { thread, stack, ns } = samplesOf(profile);
  const isKernel = profile.names.map((_, fn) => profile.moduleOf(fn).isKernel);
  const unseen = profile.names.findIndex((_, fn) => profile.isStandIn(fn, "[not sampled]"));
  for (const i of keptSamples(scope)) {
    const [row, fn] = [rowOfThread[thread[i]], profile.leafFunction(stack[i])];
    row.cpuNs += ns[i];
    if (isKernel[fn]) row.kernelNs += ns[i];
    else if (fn === unseen) row.notSampledNs += ns[i];
  }
  return [...byId.values()]
    .filter((row) => row.id && row.cpuNs > 0)
    .sort((a, b) => b.cpuNs - a.cpuNs);
});

/** Added up, since many short processes may together have most of the time. */
function byName(rows: Row[]): (Row & { pids: Set<number> })[] {
  const sums = new Map<string, Row & { pids: Set<number> }>();
  for (const row of rows) {
    const sum = sums.get(row.name);
    if (!sum) {
      sums.set(row.name, { ...row, threads: [...row.threads], pids: new Set([row.pid]) });
      continue;
    }
    for (const part of ["cpuNs", "kernelNs", "notSampledNs"] as const) sum[part] += row[part];
    sum.threads.push(...row.threads);
    sum.pids.add(row.pid);
  }
  return [...sums.values()].sort((a, b) => b.cpuNs - a.cpuNs);
}

const toFlameGraph = (row: Row): Change[] => [
  ...toView("flame"),
  settings.threads.to(row.threads),
  settings.lane.to([]),
];

function Split({ row, most }: { row: Row; most: Row }): ComponentChildren {
  const parts = { program: userTime(row), kernel: row.kernelNs, unknown: row.notSampledNs };
  return <StackedBar parts={parts} whole={most.cpuNs} />;
}

function Body(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const told = (ns: number): number | null => (tellsKernel(profile) ? ns : null);
  return (
    <>
      <Table<Row>
        label="Processes"
        rows={rowsOf(scope)}
        columns={[
          column("process", "Process", "text", (row) => row.name),
          column("pid", "PID", "id", (row) => row.pid),
          timeWithShare("cpu_ns", "CPU time", (row) => row.cpuNs, select(scope, CPU).amount),
          column("user_ns", "User", "time", (row) => told(userTime(row)), { swatch: "program" }),
          column("kernel_ns", "Kernel", "time", (row) => told(row.kernelNs), { swatch: "kernel" }),
          column("not_sampled_ns", "Not sampled", "time", (row) => row.notSampledNs, {
            swatch: "unknown",
            width: "112px",
          }),
          column("threads", "Threads", "count", (row) => row.threads.length),
          column("split", "", "count", (row) => row.cpuNs, {
            show: (row) => <Split row={row} most={rowsOf(scope)[0]} />,
            width: "minmax(100px, 1.5fr)",
          }),
        ]}
        keyOf={(row) => row.id}
        onOpen={(row) => go(...toFlameGraph(row))}
        nothing="No process ran"
      />
      <Footnote>
        Enter or a double click shows a process's flame graph. One that calls exec has a row for
        each program.
        {!tellsKernel(profile) && (
          <>
            {" "}
            To tell user from kernel time, record with <code>sudo dwell run --sampler kernel</code>.
          </>
        )}
      </Footnote>
    </>
  );
}

function Card(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  if (!profile.summary.scope) return null;
  const whole = select(scope, CPU).amount;
  return (
    <section class="card" aria-label="Top processes">
      <h2>
        Top processes{" "}
        <Legend entries={{ program: "User", kernel: "Kernel", unknown: "Not sampled" }} />
        <Link onClick={() => go(...toView("processes"))}>All processes</Link>
      </h2>
      {byName(rowsOf(scope))
        .slice(0, MOST_IN_SUMMARY)
        .map((row, _, [most]) => (
          <button key={row.id} class="top-row" onClick={() => go(...toFlameGraph(row))}>
            <span>{row.name}</span>
            <span class="faint">
              {row.pids.size > 1
                ? format.counted(row.pids.size, "process", "processes")
                : row.pid || ""}
            </span>
            <span class="with-share">
              <span>{format.time(row.cpuNs)}</span>
              <span class="faint">{format.share(row.cpuNs / whole)}</span>
              <Split {...{ row, most }} />
            </span>
          </button>
        ))}
    </section>
  );
}

export const processesPanel: Panel = {
  id: "processes",
  title: "Processes",
  group: "Threads",
  icon: "process",
  views: ["processes"],
  showsCpuTime: true,
  searches: "processes",
  isOffered: ({ summary }) => (summary.processes ?? 0) > 1 || Boolean(summary.scope),
  Body,
  Card,
};

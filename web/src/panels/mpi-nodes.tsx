/** Each machine's load, and how its clock was set right. */
import type { ComponentChildren } from "preact";
import type { Scope } from "../analysis/scope";
import { cached } from "../data/cached";
import { CLOCKS, jobOf, loadsOf, type Node, type Rank } from "../data/mpi";
import { coarseWarning } from "../mpi/bounds";
import { MPI_PANEL, nameRanks, toRanks, JobWarnings } from "../mpi/parts";
import { keptRanks } from "../mpi/rank-time";
import { column } from "../ui/columns";
import * as format from "../ui/format";
import { Footnote } from "../ui/messages";
import { Table } from "../ui/Table";
import { toView, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

interface Row {
  node: Node;
  ranks: Rank[];
  seenNs: number;
  busyNs: number;
  receivedBytes: number;
  sentBytes: number;
  peakBytes: number;
}

const rowsOf = cached((scope: Scope): Row[] => {
  const none = { seenNs: 0, busyNs: 0, receivedBytes: 0, sentBytes: 0, peakBytes: 0 };
  const rows = jobOf(scope.profile).nodes.map((node): Row => ({ node, ranks: [], ...none }));
  for (const rank of keptRanks(scope)) rows[rank.node.id].ranks.push(rank);
  const { node, end, length, gap, busy, received, sent, used } = loadsOf(scope.profile);
  node.forEach((id, i) => {
    const [row, start] = [rows[id], end[i] - length[i]];
    if (!scope.touches(start, end[i])) return;
    row.seenNs += scope.clip(start, end[i], length[i] - gap[i]);
    row.busyNs += scope.clip(start, end[i], busy[i]);
    row.receivedBytes += scope.clip(start, end[i], received[i]);
    row.sentBytes += scope.clip(start, end[i], sent[i]);
    row.peakBytes = Math.max(row.peakBytes, used[i]);
  });
  return rows.slice(1).filter((row) => row.ranks.length > 0 || !scope.filtersThreads);
});

const signed = (amount: number, spell: (size: number) => string): string =>
  (amount > 0 ? "+" : amount < 0 ? "−" : "") + spell(Math.abs(amount));

function Body(): ComponentChildren {
  const { scope, go } = useViewer();
  const seen = (amount: (row: Row) => number) => (row: Row) => (row.seenNs ? amount(row) : null);
  return (
    <>
      <JobWarnings
        texts={scope.hasRange ? coarseWarning(scope, "nodeLoads", "the nodes' load") : []}
      />
      <Table<Row>
        label="Nodes"
        rows={rowsOf(scope)}
        columns={[
          column("node", "Node", "text", ({ node }) => node.name, {
            show: ({ node }) => node.name + (node.isFinished ? "" : " (unfinished)"),
          }),
          column("ranks", "Ranks", "count", (row) => row.ranks.length, {
            show: (row) => (row.ranks.length ? nameRanks(row.ranks).replace(/^ranks? /, "") : "–"),
            width: "104px",
          }),
          column("cpus", "CPUs", "count", ({ node }) => node.cpus, { width: "60px" }),
          column(
            "cpu_use",
            "Busy",
            "share",
            seen((row) => format.shareOf(row.busyNs, row.seenNs * (row.node.cpus ?? 0))),
            { width: "68px" },
          ),
          column(
            "peak_bytes",
            "Memory",
            "bytes",
            seen((row) => row.peakBytes),
            { hint: "The most in use" },
          ),
          column(
            "received_bytes",
            "Net in",
            "bytes",
            seen((row) => row.receivedBytes),
          ),
          column(
            "sent_bytes",
            "Net out",
            "bytes",
            seen((row) => row.sentBytes),
          ),
          column("clock_source", "Clock by", "text", ({ node }) => CLOCKS[node.clockSource], {
            width: "88px",
          }),
          column("clock_offset_ns", "Offset", "time", ({ node }) => node.clockOffsetNs, {
            show: ({ node }) => signed(node.clockOffsetNs, format.time),
            hint: "How far its clock was ahead of the first node's",
          }),
          column("clock_drift_ppb", "Drift", "count", ({ node }) => node.clockDriftPpb, {
            show: ({ node }) =>
              signed(node.clockDriftPpb, (ppb) => `${format.ratio(ppb / 1000)} ppm`),
            width: "96px",
          }),
          column("clock_error_ns", "Error", "time", ({ node }) => node.clockErrorNs, {
            hint: "How far off its times may still be",
            width: "76px",
          }),
        ]}
        keyOf={({ node }) => node.id}
        onOpen={(row) => go(...toView("mpi-ranks"), ...toRanks(row.ranks))}
        nothing="No node"
      />
      <Footnote>
        The load is the whole machine's, other programs included; traffic that bypasses the kernel,
        as RDMA does, is not seen. Offset and drift have been taken out of all times. Enter or a
        double click keeps a node's ranks.
      </Footnote>
    </>
  );
}

export const mpiNodesPanel: Panel = {
  ...MPI_PANEL,
  id: "mpi-nodes",
  title: "Nodes",
  icon: "nodes",
  views: ["mpi-nodes"],
  searches: "nodes",
  Body,
};

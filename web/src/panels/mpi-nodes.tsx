/** Each machine's load, and how its clock was set right. */
import type { ComponentChildren } from "preact";
import type { Scope } from "../analysis/scope";
import { cached } from "../data/cached";
import { CLOCKS, jobOf, loadsOf, type Node, type Rank } from "../data/mpi";
import { coarseWarning } from "../mpi/bounds";
import { MPI_PANEL, nameRanks, toRanks, JobWarnings } from "../mpi/parts";
import { keptRanks, topOf } from "../mpi/rank-time";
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

function Body(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const nodes = jobOf(profile).nodes.slice(1);
  const hindmost = topOf(nodes, (node) => -node.clockOffsetNs).clockOffsetNs;
  const slowest = topOf(nodes, (node) => -node.clockDriftPpb).clockDriftPpb;
  const seen = (amount: (row: Row) => number) => (row: Row) => (row.seenNs ? amount(row) : null);
  return (
    <>
      <JobWarnings texts={coarseWarning(scope, "nodeLoads", "the nodes' load")} />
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
            ({ busyNs, seenNs, node }) =>
              seenNs && node.cpus ? Math.min(busyNs / seenNs / node.cpus, 1) : null,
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
          column("clock_ahead_ns", "Ahead", "time", ({ node }) => node.clockOffsetNs - hindmost, {
            hint: "How far its clock was ahead of the hindmost",
          }),
          column(
            "clock_faster_ppb",
            "Faster",
            "count",
            ({ node }) => node.clockDriftPpb - slowest,
            {
              show: ({ node }) => `${format.ratio((node.clockDriftPpb - slowest) / 1000)} ppm`,
              hint: "How much faster its clock ran than the slowest",
              width: "96px",
            },
          ),
          column("clock_error_ns", "Within", "time", ({ node }) => node.clockErrorNs, {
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
        as RDMA does, is not seen. The clocks' differences have been taken out of all times. Enter
        or a double click keeps a node's ranks.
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

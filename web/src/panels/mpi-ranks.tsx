import type { ComponentChildren } from "preact";
import type { Scope } from "../analysis/scope";
import { cached } from "../data/cached";
import { jobOf, mpiSitesOf, ranksOf } from "../data/mpi";
import { MPI_PANEL, toRankCode, JobWarnings } from "../mpi/parts";
import { type RankTime, rankTimes, rankTimeWarnings } from "../mpi/rank-time";
import { admitsSite, callWarnings, siteSums } from "../mpi/traffic";
import { causeWarnings } from "../mpi/waits";
import { column } from "../ui/columns";
import { StackedBar } from "../ui/controls";
import * as format from "../ui/format";
import { Footnote } from "../ui/messages";
import { Table } from "../ui/Table";
import { useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const trafficByRank = cached((scope: Scope) => {
  const [sums, { rank }] = [siteSums(scope), mpiSitesOf(scope.profile)];
  const [calls, sent] = [0, 1].map(() => new Float64Array(ranksOf(scope.profile).length));
  rank.forEach((id, site) => {
    if (!admitsSite(scope, site)) return;
    calls[id] += sums.calls[site];
    sent[id] += sums.sent[site];
  });
  return { calls, sent };
});

function Body(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const rows = rankTimes(scope);
  const { calls, sent } = trafficByRank(scope);
  const known = (ns: number): number | null => (jobOf(profile).isMatched ? ns : null);
  const longestNs = rows.reduce((most, row) => Math.max(most, row.elapsedNs), 1);
  const split = ({ computeNs, mpiNs, waitedNs }: RankTime): ComponentChildren => {
    const waiting = Math.min(waitedNs, mpiNs);
    const parts = { running: computeNs, "mpi-wait": waiting, mpi: mpiNs - waiting };
    return <StackedBar parts={parts} whole={longestNs} />;
  };
  const mpiShare = (row: RankTime): number => format.shareOf(row.mpiNs, row.elapsedNs);
  return (
    <>
      <JobWarnings
        texts={[...rankTimeWarnings(scope), ...causeWarnings(scope), ...callWarnings(scope)]}
      />
      <Table<RankTime>
        label="Ranks"
        rows={rows}
        columns={[
          column("rank", "Rank", "id", ({ rank }) => rank.number, {
            show: ({ rank }) => rank.name.replace("rank ", ""),
            width: rows.some(({ rank }) => rank.world > 1) ? "104px" : "56px",
          }),
          column("node", "Node", "text", ({ rank }) => rank.node.name),
          column("compute_ns", "Compute", "time", (row) => row.computeNs, {
            swatch: "running",
            width: "96px",
          }),
          column("mpi_ns", "MPI", "time", (row) => row.mpiNs, { swatch: "mpi" }),
          column("wait_ns", "Waited", "time", (row) => known(row.waitedNs), {
            swatch: "mpi-wait",
            hint: "The part of its time in MPI that it waited for a late rank",
          }),
          column("caused_ns", "Caused", "time", (row) => known(row.causedNs), {
            hint: "How long other ranks waited for it, added up",
          }),
          column("calls", "Calls", "count", ({ rank }) => calls[rank.id], {
            show: ({ rank }) => format.amount("count", calls[rank.id]),
          }),
          column("sent_bytes", "Sent", "bytes", ({ rank }) => sent[rank.id]),
          column("end", "End", "text", ({ rank }) => rank.ending, { width: "80px" }),
          column("mpi_share", "", "share", mpiShare, { show: split, width: "minmax(100px, 2fr)" }),
        ]}
        keyOf={({ rank }) => rank.id}
        onOpen={({ rank }) => go(...toRankCode(rank))}
        nothing="No rank"
      />
      <Footnote>
        Compute is a rank's time from MPI_Init to MPI_Finalize, less pauses and MPI. Enter or a
        double click shows its flame graph.
      </Footnote>
    </>
  );
}

export const mpiRanksPanel: Panel = {
  ...MPI_PANEL,
  id: "mpi-ranks",
  title: "Ranks",
  icon: "ranks",
  views: ["mpi-ranks"],
  searches: "nodes",
  Body,
};

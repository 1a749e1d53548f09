/** MPI calls by the line that they were made from, over all ranks. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Scope } from "../analysis/scope";
import { cached } from "../data/cached";
import { callAt, mpiSitesOf } from "../data/mpi";
import type { Place } from "../data/profile";
import { MPI_PANEL, RankChart, SiteStack, JobWarnings, sumByRank } from "../mpi/parts";
import { sumOf } from "../mpi/rank-time";
import { admitsSite, callWarnings, siteSums, sizesAreOfWholeRun, sizesAt } from "../mpi/traffic";
import { BarChart, byPowerOfTwo } from "../ui/BarChart";
import { column, functionColumn, placeColumn, timeWithShare } from "../ui/columns";
import { Facts } from "../ui/controls";
import * as format from "../ui/format";
import { Footnote } from "../ui/messages";
import { Table } from "../ui/Table";
import { toSource, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

interface Row {
  /** The one with the most time. */
  site: number;
  sites: number[];
  calls: number;
  unfinished: number;
  sent: number;
  received: number;
  ns: number;
  longestNs: number;
}

const rowsOf = cached((scope: Scope): Row[] => {
  const { calls, unfinished, sent, received, ns, longest } = siteSums(scope);
  const rows = new Map<number, Row>();
  mpiSitesOf(scope.profile).place.forEach((place, site) => {
    const hasAny = calls[site] || unfinished[site] || ns[site] || sent[site] || received[site];
    if (!hasAny || !admitsSite(scope, site)) return;
    if (!rows.has(place))
      rows.set(place, {
        site,
        sites: [],
        calls: 0,
        unfinished: 0,
        sent: 0,
        received: 0,
        ns: 0,
        longestNs: 0,
      });
    const row = rows.get(place) as Row;
    row.sites.push(site);
    row.calls += calls[site];
    row.unfinished += unfinished[site];
    row.sent += sent[site];
    row.received += received[site];
    row.ns += ns[site];
    row.longestNs = Math.max(row.longestNs, longest[site]);
    if (ns[site] > ns[row.site]) row.site = site;
  });
  return [...rows.values()].sort((a, b) => b.ns - a.ns);
});

function Sizes({ row }: { row: Row }): ComponentChildren {
  const { scope } = useViewer();
  const sizes = useMemo(() => byPowerOfTwo(sizesAt(scope, row.sites)), [row]);
  const bars = sizes.map(({ from, to, amount }) => ({
    label: format.bytes(from).replace(/\.0+ /, " "),
    description: `${from ? `${format.bytes(from)} to under ${format.bytes(to)}` : "Empty"}: ${format.counted(amount, "message")}`,
    parts: { mpi: amount },
  }));
  return (
    bars.length > 0 && (
      <section aria-label="Message sizes">
        <h4>Message sizes{sizesAreOfWholeRun(scope) && ", in the whole run"}</h4>
        <figure class="histogram small low">
          <BarChart bars={bars} mostLabels={5} />
        </figure>
      </section>
    )
  );
}

function Detail({ row }: { row: Row }): ComponentChildren {
  const { profile, scope } = useViewer();
  const byRank = sumByRank(profile, row.sites, (site) => site, siteSums(scope).ns);
  const stacks = new Set(row.sites.map((site) => mpiSitesOf(profile).stack[site])).size;
  return (
    <aside class="detail" aria-label="Call site">
      <header>
        <h3 class="name">{callAt(profile, row.site)}</h3>
        <Facts
          facts={{
            Calls: `${format.count(row.calls)}, on ${format.counted(byRank.size, "rank")}`,
            Unfinished: row.unfinished > 0 && format.counted(row.unfinished, "more call"),
            Length: `${format.time(row.ns / (row.calls + row.unfinished || 1))} on average, ${format.time(row.longestNs)} at most`,
          }}
        />
      </header>
      <SiteStack
        title={stacks > 1 ? `Called from, in the heaviest of ${stacks} stacks` : "Called from"}
        site={row.site}
      />
      <Sizes row={row} />
      <RankChart title="Time by rank" colour="mpi" nsOf={({ id }) => byRank.get(id) ?? 0} />
    </aside>
  );
}

function Body(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const rows = rowsOf(scope);
  const placeOf = (row: Row): Place => profile.placeOf(mpiSitesOf(profile).frame[row.site]);
  return (
    <>
      <JobWarnings texts={callWarnings(scope)} />
      <Table<Row>
        label="MPI calls"
        rows={rows}
        columns={[
          column("call", "Call", "text", (row) => callAt(profile, row.site), {
            width: "minmax(116px, 1.2fr)",
          }),
          { ...functionColumn(profile, (row) => placeOf(row).fn), width: "minmax(100px, 2.4fr)" },
          ...(rows.some((row) => placeOf(row).file) ? [placeColumn(profile, placeOf)] : []),
          timeWithShare(
            "total_ns",
            "Time",
            (row) => row.ns,
            sumOf(rows, (row) => row.ns),
          ),
          column("calls", "Calls", "count", (row) => row.calls, {
            show: (row) => format.amount("count", row.calls),
          }),
          column("sent_bytes", "Sent", "bytes", (row) => row.sent, { width: "80px" }),
          column("received_bytes", "Received", "bytes", (row) => row.received, { width: "80px" }),
        ]}
        keyOf={(row) => mpiSitesOf(profile).place[row.site]}
        onOpen={(row) => go(...toSource(placeOf(row)))}
        nothing="No MPI call"
        detail={(row) => <Detail row={row} />}
      />
      <Footnote>
        Elapsed time in each call, by line, summed over ranks. Bytes count at the call that began
        the transfer.
      </Footnote>
    </>
  );
}

export const mpiCallsPanel: Panel = {
  ...MPI_PANEL,
  id: "mpi-calls",
  title: "MPI calls",
  icon: "message",
  views: ["mpi-calls", "mpi-sites", "mpi-sizes"],
  searches: "calls",
  Body,
};

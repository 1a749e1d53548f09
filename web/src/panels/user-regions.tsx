/** The regions and frames that the program timed itself. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { percentile, type RegionSum, regionSums } from "../analysis/regions";
import { isJob } from "../data/mpi";
import type { Profile } from "../data/profile";
import { hasKind, namesakesOf, regionsOf, regionSpansOf, regionsWithin } from "../data/regions";
import type { Change } from "../ui/address";
import { BarChart, byPowerOfTwo } from "../ui/BarChart";
import { Bar, type Column, column } from "../ui/columns";
import * as format from "../ui/format";
import { Footnote, Warnings } from "../ui/messages";
import { Link } from "../ui/names";
import { Table } from "../ui/Table";
import { settings, toInterval, toView, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const MOST_LISTED = 5;
const WHOLE_RUN =
  "These figures are the whole run's, in all stacks. Only the list of longest instances follows the range.";

const toFlame = (profile: Profile, { id }: RegionSum): Change[] => [
  ...toView("flame"),
  settings.regions.to(namesakesOf(profile, id)),
];

function Longest({ sum }: { sum: RegionSum }): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const { end, length, thread, region } = regionSpansOf(profile);
  const regions = regionsOf(profile);
  const longest = useMemo(() => {
    const kept = regionsWithin(profile, scope.filter.regions);
    const isListed = (i: number): boolean =>
      regions[region[i]].namesake === sum.id &&
      (kept[region[i]] & scope.threads[thread[i]]) === 1 &&
      scope.touches(end[i] - length[i], end[i]);
    return [...region.keys()]
      .filter(isListed)
      .sort((a, b) => length[b] - length[a])
      .slice(0, MOST_LISTED);
  }, [sum, scope]);
  const toInstance = (i: number): Change[] => [
    ...toView("flame"),
    ...toInterval(profile, thread[i], end[i] - length[i], end[i]),
    settings.range.to([end[i] - length[i], end[i]]),
    ...(regions[sum.id].kind === "frame" ? [] : [settings.threads.to([thread[i]])]),
  ];
  return (
    <section>
      <h4>Longest instances: click one to see what it did</h4>
      {longest.map((i) => (
        <button key={i} class="frame" onClick={() => go(...toInstance(i))}>
          <span>{format.time(length[i])}</span>
          <span class="faint">{format.thread(profile, thread[i])}</span>
        </button>
      ))}
      {longest.length === 0 && <p class="remark">None was kept for the timeline.</p>}
    </section>
  );
}

function Detail({ sum }: { sum: RegionSum }): ComponentChildren {
  const { profile, go } = useViewer();
  const bars = byPowerOfTwo([...sum.buckets]).map(({ from, to, amount }) => ({
    label: format.time(from),
    description: `${format.time(from)} to under ${format.time(to)}: ${format.counted(amount, "instance")}`,
    parts: { mark: amount },
  }));
  return (
    <aside class="detail" aria-label="Lengths">
      <header>
        <h3 class="name">{regionsOf(profile)[sum.id].name}</h3>
        <span class="actions">
          <button class="button" onClick={() => go(...toFlame(profile, sum))}>
            Its flame graph
          </button>
        </span>
        <figure class="histogram small">
          <BarChart bars={bars} mostLabels={4} />
        </figure>
      </header>
      <Longest sum={sum} />
    </aside>
  );
}

function columnsOf(profile: Profile, sums: RegionSum[]): Column<RegionSum>[] {
  const regions = regionsOf(profile);
  const time = (
    name: string,
    heading: string,
    value: (row: RegionSum) => number | null,
  ): Column<RegionSum> => column(name, heading, "time", value, { width: "74px" });
  const open = column("unfinished", "Open", "count", (row: RegionSum) => row.unfinished, {
    hint: "Still open when their thread or the recording ended; only in the total and self time",
    width: "60px",
  });
  return [
    column("name", "Region", "text", (row) => regions[row.id].name, {
      show: ({ id }) => (
        <>
          {regions[id].name} {regions[id].kind === "frame" && <span class="tag">frame</span>}
        </>
      ),
      width: "minmax(120px, 1fr)",
    }),
    column("count", "Count", "count", (row) => row.count),
    time("total_ns", "Total", (row) => row.totalNs),
    time("self_ns", "Self", (row) => row.selfNs),
    time("min_ns", "Least", (row) => row.leastNs),
    time("median_ns", "Median", (row) => percentile(row, 50)),
    time("p99_ns", "p99", (row) => percentile(row, 99)),
    time("max_ns", "Most", (row) => row.mostNs),
    ...(sums.some((sum) => sum.unfinished) ? [open] : []),
  ];
}

function Body(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const sums = regionSums(scope);
  const dropped = sums.reduce((all, sum) => all + sum.dropped, 0);
  return (
    <>
      <Warnings texts={scope.hasRange || scope.filtersCode ? [WHOLE_RUN] : []} />
      <Table<RegionSum>
        label="Regions"
        rows={sums}
        columns={columnsOf(profile, sums)}
        keyOf={(row) => row.id}
        onOpen={(row) => go(...toFlame(profile, row))}
        nothing="No region"
        detail={(row) => <Detail sum={row} />}
      />
      <Footnote>
        Elapsed time, summed over threads. The median and p99 are within 0.8%. Enter or a double
        click narrows the flame graph to a region, which holds only the thread that began it.
        {dropped > 0 && ` The timeline leaves out ${format.counted(dropped, "short instance")}.`}
      </Footnote>
    </>
  );
}

function Card(): ComponentChildren {
  const { profile, scope, go } = useViewer();
  const sums = regionSums(scope);
  const hasOthers = isJob(profile) || profile.hasAnalysis("heap");
  return (
    <section class="card" aria-label="Longest regions">
      <h2>
        Regions <span class="faint">elapsed time in the whole run</span>
        <Link onClick={() => go(...toView("regions"))}>All regions</Link>
      </h2>
      {sums.slice(0, MOST_LISTED).map((sum) => (
        <button key={sum.id} class="top-row" onClick={() => go(...toFlame(profile, sum))}>
          <span class="name cut">{regionsOf(profile)[sum.id].name}</span>
          <span class="faint">{sum.count ? format.counted(sum.count, "time") : "open"}</span>
          <span class="with-share">
            <span>{format.time(sum.totalNs)}</span>
            <span />
            <Bar part={format.shareOf(sum.totalNs, sums[0].totalNs)} colour="mark" />
          </span>
        </button>
      ))}
      {sums.length === 0 && <p class="remark">No region within the filters.</p>}
      {scope.filtersRegions && hasOthers && (
        <p class="remark">The region filter does not apply to the heap or to MPI.</p>
      )}
    </section>
  );
}

export const userRegionsPanel: Panel = {
  id: "regions",
  title: "Regions",
  group: "Annotations",
  icon: "timer",
  views: ["regions", "region-instances"],
  searches: "regions",
  isOffered: (profile) => hasKind(profile, "region") || hasKind(profile, "frame"),
  Body,
  Card,
};

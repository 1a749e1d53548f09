/** What the MPI panels share. */
import type { ComponentChildren } from "preact";
import { callAt, isJob, mpiSitesOf, type Rank } from "../data/mpi";
import type { Place, Profile } from "../data/profile";
import type { Panel } from "../panels/panel";
import type { Change } from "../ui/address";
import { type Column, column } from "../ui/columns";
import * as format from "../ui/format";
import { percent } from "../ui/hooks";
import { Warnings } from "../ui/messages";
import { FunctionName, Link, PlaceLink } from "../ui/names";
import { Stack } from "../ui/Stack";
import { settings, toView, useViewer } from "../ui/viewer";
import { describeRanks, listRanks } from "./rank-list";
import { keptRanks, topOf } from "./rank-time";
import { describeDelay } from "./waits";

const MOST_BARS = 64;

export const MPI_PANEL = { group: "MPI", isOffered: isJob } satisfies Partial<Panel>;

/** In place of any choice of threads, which would leave nothing. */
export const toRanks = (ranks: Rank[]): Change[] => [
  settings.ranks.to(listRanks(ranks.map(({ number }) => number))),
  settings.threads.to([]),
  settings.lane.to([]),
];

export const toRankCode = (rank: Rank): Change[] => [...toView("flame"), ...toRanks([rank])];

export const nameRanks = (ranks: Rank[]): string =>
  ranks.length === 1 ? ranks[0].name : describeRanks(listRanks(ranks.map(({ number }) => number)));

export function RankLink({ rank }: { rank: Rank }): ComponentChildren {
  const { go } = useViewer();
  return (
    <Link title="See what this rank did" onClick={() => go(...toRankCode(rank))}>
      {rank.name}
    </Link>
  );
}

/** "MPI_Send at halo.c:31" */
export function describeSite(profile: Profile, site: number): string {
  const place = profile.placeOf(mpiSitesOf(profile).frame[site]);
  const where = place.file
    ? `at ${format.place(profile, place)}`
    : `in ${format.shortName(profile.names[place.fn])}`;
  return `${callAt(profile, site)} ${where}`;
}

export function SiteStack({ title, site }: { title: string; site: number }): ComponentChildren {
  const { stack, frame } = mpiSitesOf(useViewer().profile);
  return <Stack key={site} title={title} stack={stack[site]} ownFrame={frame[site]} />;
}

/** A line, or else the function: many codes are built without lines. */
export function whereColumn<Row>(profile: Profile, placeOf: (row: Row) => Place): Column<Row> {
  const text = (place: Place): string => format.place(profile, place) || profile.names[place.fn];
  return column("place", "From", "text", (row) => text(placeOf(row)), {
    show: (row) =>
      placeOf(row).file ? <PlaceLink place={placeOf(row)} /> : format.bareName(text(placeOf(row))),
    width: "minmax(104px, 1.5fr)",
  });
}

export function DelayName({ delay, frame }: { delay: number; frame: number }): ComponentChildren {
  const { profile } = useViewer();
  const [name, line] = [
    describeDelay(profile, delay),
    format.place(profile, profile.placeOf(frame)),
  ];
  return (
    <span class="cut" title={`${name} ${line}`}>
      {name} <span class="faint">{line}</span>
    </span>
  );
}

const STAND_INS = {
  "[off CPU]": "It was blocked, or ready without a CPU: its lane shows which.",
  "[not sampled]": "No sample tells what it ran. Raise -F to see more.",
};

/** Where a late rank was, with the source. */
export function DelayPlace({ title, frame }: { title: string; frame: number }): ComponentChildren {
  const { profile } = useViewer();
  const standIn = Object.entries(STAND_INS).find(([name]) =>
    profile.isStandIn(profile.frames.fn[frame], name),
  );
  if (!standIn) return <Stack key={frame} title={title} stack={0} ownFrame={frame} />;
  return (
    <section aria-label={title}>
      <h4>{title}</h4>
      <FunctionName fn={profile.frames.fn[frame]} />
      <p class="faint">{standIn[1]}</p>
    </section>
  );
}

/** With those that hold for all of a job's figures. */
export function JobWarnings({ texts }: { texts: string[] }): ComponentChildren {
  return <Warnings texts={[...new Set([...useViewer().profile.warningsOf("mpi"), ...texts])]} />;
}

/** By rank id, the sum of `ns` over rows that each have a site. */
export function sumByRank(
  profile: Profile,
  rows: number[],
  siteOf: (row: number) => number,
  ns: Float64Array,
): Map<number, number> {
  const { rank } = mpiSitesOf(profile);
  const sums = new Map<number, number>();
  for (const row of rows) sums.set(rank[siteOf(row)], (sums.get(rank[siteOf(row)]) ?? 0) + ns[row]);
  return sums;
}

/** A time for each rank that the filters keep. Where ranks share a bar, it is solid up to the least
 * of them and faint up to the most. */
export function RankChart(props: {
  title: string;
  colour: string;
  nsOf: (rank: Rank) => number;
}): ComponentChildren {
  const { title, colour, nsOf } = props;
  const { scope, go } = useViewer();
  const ranks = keptRanks(scope);
  if (ranks.length < 2) return null;
  const step = Math.ceil(ranks.length / MOST_BARS);
  const bars = Array.from({ length: Math.ceil(ranks.length / step) }, (_, bar) =>
    ranks.slice(bar * step, (bar + 1) * step),
  );
  const top = topOf(ranks, nsOf);
  return (
    <section aria-label={title}>
      <h4>{title}</h4>
      <div class="rank-chart" style={{ color: `var(--${colour})` }}>
        {bars.map((some, bar) => {
          const ends = [Math.min(...some.map(nsOf)), Math.max(...some.map(nsOf))];
          const text = `${nameRanks(some)}: ${[...new Set(ends.map(format.time))].join(" to ")}`;
          return (
            <button key={bar} tabIndex={-1} title={text} onClick={() => go(...toRanks(some))}>
              {ends.map((ns, i) => (
                <span key={i} style={{ height: percent(format.shareOf(ns, nsOf(top))) }} />
              ))}
            </button>
          );
        })}
      </div>
      <p class="rank-chart-ends">
        <span>rank {ranks[0].number}</span>
        <span>
          most: {format.time(nsOf(top))}, on <RankLink rank={top} />
        </span>
        <span>{ranks[ranks.length - 1].number}</span>
      </p>
    </section>
  );
}

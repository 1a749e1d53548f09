/** How the ranks' time divides, and the efficiencies that follow. */
import type { Scope } from "../analysis/scope";
import { cached } from "../data/cached";
import { mpiSitesOf, type Rank, ranksInOrder, ranksOf, slicesOf } from "../data/mpi";
import * as format from "../ui/format";
import { coarseWarning } from "./bounds";
import { admitsSite } from "./traffic";
import { admitsWaiter, causedBySite, waitRows } from "./waits";

const OF_WHOLE_RANKS =
  "Time in and outside MPI is that of whole ranks. A filter on code does not apply to it, and choosing a thread keeps all of its rank.";

export interface RankTime {
  rank: Rank;
  /** From MPI_Init to MPI_Finalize, less pauses. It is all compute or MPI. */
  elapsedNs: number;
  computeNs: number;
  mpiNs: number;
  /** For other ranks; and what others waited for it. */
  waitedNs: number;
  causedNs: number;
}

export const keptRanks = cached(({ profile, ranks }: Scope): Rank[] =>
  ranksInOrder(profile).filter(({ id }) => ranks[id]),
);

function addSlices(scope: Scope, times: RankTime[]): void {
  const { rows, rank, end, length, gap, mpi } = slicesOf(scope.profile);
  for (let i = 0; i < rows; i++) {
    const [time, start] = [times[rank[i]], end[i] - length[i]];
    if (!scope.touches(start, end[i])) continue;
    time.elapsedNs += scope.clip(start, end[i], length[i] - gap[i]);
    time.mpiNs += scope.clip(start, end[i], mpi[i]);
  }
}

function addWaits(scope: Scope, times: RankTime[]): void {
  const { rank } = mpiSitesOf(scope.profile);
  const waits = waitRows(scope);
  for (let i = 0; i < waits.rows; i++)
    if (admitsWaiter(scope, waits, i)) times[rank[waits.site[i]]].waitedNs += waits.ns[i];
  causedBySite(scope).forEach((ns, site) => {
    if (admitsSite(scope, site)) times[rank[site]].causedNs += ns;
  });
}

/** In rank order. Filters on code apply only to the waits. */
export const rankTimes = cached((scope: Scope): RankTime[] => {
  const times = ranksOf(scope.profile).map((rank) => ({
    rank,
    elapsedNs: scope.hasRange ? 0 : rank.endNs - rank.startNs - rank.pausedNs,
    mpiNs: scope.hasRange ? 0 : rank.mpiNs,
    computeNs: 0,
    waitedNs: 0,
    causedNs: 0,
  }));
  if (scope.hasRange) addSlices(scope, times);
  for (const time of times) time.computeNs = time.elapsedNs - time.mpiNs;
  addWaits(scope, times);
  const kept = keptRanks(scope).map(({ id }) => times[id]);
  return kept.filter(({ elapsedNs }) => elapsedNs > 0 || !scope.hasRange);
});

const FEW_SLICES = 4;

function shortRangeWarning({ profile, from, to, hasRange }: Scope): string[] {
  if (!hasRange) return [];
  const { end, length } = slicesOf(profile);
  const sliceNs = length.find((ns, i) => end[i] - ns < to && to <= end[i]) ?? 0;
  return to - from < FEW_SLICES * sliceNs
    ? [
        `Time in and outside MPI is kept in pieces of ${format.time(sliceNs)}, so for a range this short it is an estimate.`,
      ]
    : [];
}

export const rankTimeWarnings = (scope: Scope): string[] => [
  ...(scope.filtersCode || scope.filter.threads.length > 0 ? [OF_WHOLE_RANKS] : []),
  ...[...coarseWarning(scope, "mpiSlices", "the ranks' time"), ...shortRangeWarning(scope)].slice(
    0,
    1,
  ),
];

export const sumOf = <Row>(rows: Row[], amount: (row: Row) => number): number =>
  rows.reduce((sum, row) => sum + amount(row), 0);

/** The first of those with the most. `rows` must have one. */
export const topOf = <Row>(rows: Row[], amount: (row: Row) => number): Row =>
  rows.reduce((top, row) => (amount(row) > amount(top) ? row : top));

export interface Efficiency {
  /** It is the product of the next two. */
  parallel: number;
  /** Null if no rank computed. */
  loadBalance: number | null;
  communication: number;
  times: RankTime[];
  /** Their recording stopped early, so the three figures leave them out. */
  cutRanks: number;
  elapsedNs: number;
}

const NEARLY_WHOLE = 0.95;

const isCutShort = ({ rank, elapsedNs }: RankTime, longestNs: number): boolean =>
  rank.ending === "running" && !rank.node.isFinished && elapsedNs < NEARLY_WHOLE * longestNs;

/** Of the job with the most time, if there are several. Null if no rank has any. */
export const efficiencyOf = cached((scope: Scope): Efficiency | null => {
  const worlds = [...new Set(rankTimes(scope).map(({ rank }) => rank.world))].map((world) =>
    rankTimes(scope).filter(({ rank }) => rank.world === world),
  );
  if (worlds.length === 0) return null;
  const times = topOf(worlds, (world) => sumOf(world, (time) => time.elapsedNs));
  const { elapsedNs } = topOf(times, (time) => time.elapsedNs);
  if (elapsedNs === 0) return null;
  const whole = times.filter((time) => !isCutShort(time, elapsedNs));
  const meanComputeNs = Math.floor(sumOf(whole, (time) => time.computeNs) / whole.length);
  const busiest = topOf(whole, (time) => time.computeNs);
  return {
    parallel: meanComputeNs / elapsedNs,
    loadBalance: busiest.computeNs ? meanComputeNs / busiest.computeNs : null,
    communication: busiest.computeNs / elapsedNs,
    times,
    cutRanks: times.length - whole.length,
    elapsedNs,
  };
});

export function efficiencyWarnings(scope: Scope): string[] {
  const cutRanks = efficiencyOf(scope)?.cutRanks ?? 0;
  const cut = `The efficiencies leave out ${format.counted(cutRanks, "rank")} whose recording stopped early.`;
  return [...rankTimeWarnings(scope), ...(cutRanks > 0 ? [cut] : [])];
}

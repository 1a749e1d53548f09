/** Regions' totals by name, as in `dwell report --view regions`. */
import { cached } from "../data/cached";
import {
  hasLength,
  type Region,
  regionBucketsOf,
  regionsOf,
  regionsWithin,
  regionTotalsOf,
} from "../data/regions";
import type { Scope } from "./scope";

export interface RegionSum {
  /** The first region of that name. */
  id: number;
  count: number;
  dropped: number;
  unfinished: number;
  totalNs: number;
  selfNs: number;
  /** Null if no instance ended. */
  leastNs: number | null;
  mostNs: number | null;
  /** The count of instances, by the middle of their bucket. */
  buckets: Map<number, number>;
}

/** Whether it lies within a kept region of its own name, whose total has its time. */
function isRepeat(regions: Region[], kept: Uint8Array, id: number): boolean {
  for (let up = regions[id].parent; up && kept[up]; up = regions[up].parent)
    if (regions[up].namesake === regions[id].namesake) return true;
  return false;
}

/** Longest first. They are the whole run's, for the threads and regions that the scope keeps. */
export const regionSums = cached(({ profile, filter, threads }: Scope): RegionSum[] => {
  const [regions, totals] = [regionsOf(profile), regionTotalsOf(profile)];
  const { middle, count } = regionBucketsOf(profile);
  const kept = regionsWithin(profile, filter.regions);
  const repeats = regions.map((_, id) => isRepeat(regions, kept, id));
  const sums = new Map<number, RegionSum>();
  for (let i = 0, first = 0; i < totals.rows; first += totals.buckets[i++]) {
    const region = totals.region[i];
    const isKept = kept[region] && threads[totals.thread[i]] && hasLength(regions[region]);
    if (!isKept || totals.count[i] + totals.unfinished[i] === 0) continue;
    const id = regions[region].namesake;
    const sum: RegionSum = sums.get(id) ?? {
      ...{ id, count: 0, dropped: 0, unfinished: 0, totalNs: 0, selfNs: 0 },
      ...{ leastNs: null, mostNs: null, buckets: new Map<number, number>() },
    };
    sums.set(id, sum);
    sum.count += totals.count[i];
    sum.dropped += totals.dropped[i];
    sum.unfinished += totals.unfinished[i];
    sum.totalNs += repeats[region] ? 0 : totals.total[i];
    sum.selfNs += totals.self[i];
    if (totals.count[i] === 0) continue;
    sum.leastNs = Math.min(sum.leastNs ?? Infinity, totals.least[i]);
    sum.mostNs = Math.max(sum.mostNs ?? 0, totals.most[i]);
    for (let at = first; at < first + totals.buckets[i]; at++)
      sum.buckets.set(middle[at], (sum.buckets.get(middle[at]) ?? 0) + count[at]);
  }
  return [...sums.values()].sort(
    (a, b) => b.totalNs - a.totalNs || b.count - a.count || a.id - b.id,
  );
});

export function percentile(
  { buckets, leastNs, mostNs }: RegionSum,
  percent: number,
): number | null {
  const sorted = [...buckets].sort((a, b) => a[0] - b[0]);
  const all = sorted.reduce((sum, [, count]) => sum + count, 0);
  let seen = 0;
  const found = sorted.find(([, count]) => (seen += count) * 100 >= all * percent);
  return found ? Math.min(Math.max(found[0], leastNs ?? 0), mostNs ?? 0) : null;
}

/** What to know about the samples and waits that the region filter has chosen. */
export const regionFilterWarnings = cached(({ profile, filter }: Scope): string[] => {
  if (filter.regions.length === 0) return [];
  const { region, dropped } = regionTotalsOf(profile);
  const lacksFrames = region.some(
    (id, i) =>
      dropped[i] > 0 && regionsOf(profile)[id].kind === "frame" && filter.regions.includes(id),
  );
  return [
    lacksFrames && "The filter misses the frames that were too short and frequent to be kept.",
    profile.archive.value("samplesGrain") !== undefined &&
      "This page adds samples up over time, so their regions are rough. `dwell report --region` is exact.",
  ].filter((text) => text !== false);
});

/** Waits within a scope, summed by site and then by whatever a panel tells its rows apart by. */
import { cached } from "../data/cached";
import { sitesOf, waitsOf } from "../data/events";
import type { Scope } from "./scope";

export interface WaitSum {
  /** In a group, the heaviest. */
  site: number;
  ns: number;
  count: number;
  longestNs: number;
  unfinished: number;
}

export const waitSums = cached((scope: Scope): WaitSum[] => {
  const sites = sitesOf(scope.profile);
  const waits = waitsOf(scope.profile);
  const sums = new Array<WaitSum | undefined>(sites.rows);
  for (let i = 0; i < waits.rows; i++) {
    const site = waits.site[i];
    const end = waits.end[i];
    const start = end - waits.length[i];
    if (!scope.touches(start, end) || !scope.admits(sites.thread[site], sites.stack[site]))
      continue;
    if (!scope.isInRegion(sites.thread[site], start)) continue;
    const sum = (sums[site] ??= { site, ns: 0, count: 0, longestNs: 0, unfinished: 0 });
    sum.ns += scope.clip(start, end, waits.ns[i]);
    sum.count += waits.count[i];
    sum.longestNs = Math.max(sum.longestNs, scope.clip(start, end, waits.length[i]));
    sum.unfinished += waits.unfinished[i] * waits.count[i];
  }
  return sums.filter((sum) => sum !== undefined);
});

export interface WaitGroup extends WaitSum {
  /** The same under every filter. */
  key: string;
  isIdle: boolean;
  threads: Set<number>;
  sites: Set<number>;
}

/** Heaviest first. Idle waits group apart, and come last. A null key leaves a site out. */
export function groupWaits(scope: Scope, keyOf: (site: number) => string | null): WaitGroup[] {
  const sites = sitesOf(scope.profile);
  const groups = new Map<string, WaitGroup>();
  for (const sum of waitSums(scope).toSorted((a, b) => b.ns - a.ns)) {
    const name = keyOf(sum.site);
    if (name === null) continue;
    const isIdle = sites.idle[sum.site] === 1;
    const key = isIdle ? `${name}-idle` : name;
    const group = groups.get(key) ?? {
      ...{ key, isIdle, site: sum.site, threads: new Set(), sites: new Set() },
      ...{ ns: 0, count: 0, longestNs: 0, unfinished: 0 },
    };
    groups.set(key, group);
    group.ns += sum.ns;
    group.count += sum.count;
    group.unfinished += sum.unfinished;
    // Part of a wait may have been work, or another holder's.
    group.longestNs = Math.max(group.longestNs, Math.min(sum.longestNs, sum.ns));
    group.threads.add(sites.thread[sum.site]);
    group.sites.add(sum.site);
  }
  return [...groups.values()].sort((a, b) => Number(a.isIdle) - Number(b.isIdle) || b.ns - a.ns);
}

export interface WaitEvidence {
  /** The threads that held the object or ended the waits, longest first. */
  holders: number[];
  /** The thread, start and end of the longest wait. */
  longest: [number, number, number] | null;
}

export function evidenceOf(scope: Scope, group: WaitGroup): WaitEvidence {
  const waits = waitsOf(scope.profile);
  const { thread } = sitesOf(scope.profile);
  const heldNs = new Map<number, number>();
  let longest: WaitEvidence["longest"] = null;
  let mostNs = 0;
  for (let i = 0; i < waits.rows; i++) {
    const end = waits.end[i];
    const start = end - waits.length[i];
    if (!group.sites.has(waits.site[i]) || !scope.touches(start, end)) continue;
    if (!scope.isInRegion(thread[waits.site[i]], start)) continue;
    const ns = scope.clip(start, end, waits.ns[i]);
    const holder = waits.holder[i] || waits.waker[i];
    if (holder) heldNs.set(holder, (heldNs.get(holder) ?? 0) + ns);
    if (ns > mostNs && end > start) [longest, mostNs] = [[thread[waits.site[i]], start, end], ns];
  }
  return { holders: [...heldNs].sort((a, b) => b[1] - a[1]).map(([thread]) => thread), longest };
}

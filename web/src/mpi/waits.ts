/** Ranks' waits for one another, by where they waited and who was late. */
import type { Scope } from "../analysis/scope";
import { cached } from "../data/cached";
import { indexRows, rowsOfThread } from "../data/events";
import { delaysOf, lesserWaitsOf, mpiSitesOf, mpiWaitsOf, mpiWaitTotalsOf } from "../data/mpi";
import type { Profile } from "../data/profile";
import * as format from "../ui/format";
import { coarseWarning, leftOutWarning, type Reach } from "./bounds";
import { admitsSite, needsTimes } from "./traffic";

type WaitRows = ReturnType<typeof mpiWaitTotalsOf> & { thread?: Uint32Array };

/** The single waits, and then the lesser ones. */
const timedWaits = cached((profile: Profile) => {
  const [single, lesser] = [mpiWaitsOf(profile), lesserWaitsOf(profile)];
  const rows = single.rows + lesser.rows;
  const join = <Numbers extends Uint32Array | Float64Array>(
    both: Numbers,
    name: Exclude<keyof typeof single, "rows">,
  ): Numbers => {
    both.set(single[name]);
    both.set(lesser[name], single.rows);
    return both;
  };
  const [thread, site, lateSite, pattern] = (
    ["thread", "site", "lateSite", "pattern"] as const
  ).map((name) => join(new Uint32Array(rows), name));
  const [end, length] = (["end", "length"] as const).map((name) =>
    join(new Float64Array(rows), name),
  );
  return { rows, thread, site, lateSite, pattern, end, length };
});

/** Of all ranks and stacks: the totals, or else each wait's part of the range. */
export const waitRows = cached((scope: Scope): WaitRows => {
  const { profile } = scope;
  if (!needsTimes(scope)) return mpiWaitTotalsOf(profile);
  const [timed, lesser] = [timedWaits(profile), lesserWaitsOf(profile)];
  const { rows, end, length } = timed;
  const [waits, ns, longest] = [0, 1, 2].map(() => new Float64Array(rows));
  for (let i = 0, at = lesser.rows - rows; i < rows; i++, at++) {
    const part = scope.partOf(end[i] - length[i], end[i]);
    if (part === 0) continue;
    ns[i] = Math.round(part * (at < 0 ? length[i] : lesser.ns[at]));
    waits[i] = at < 0 ? 1 : Math.max(Math.round(part * lesser.waits[at]), 1);
    longest[i] = at < 0 ? ns[i] : Math.min(lesser.longest[at], ns[i]);
  }
  return { ...timed, waits, ns, longest };
});

/** Whether the filters keep the side of that row that waited. */
export function admitsWaiter(scope: Scope, { waits, site, thread }: WaitRows, i: number): boolean {
  return waits[i] > 0 && admitsSite(scope, site[i]) && (!thread || scope.threads[thread[i]] > 0);
}

export const waitWarnings = (scope: Scope, reach: Reach = "kept ranks"): string[] => [
  ...scope.profile.warningsOf("mpi-waits"),
  ...coarseWarning(scope, "lesserWaits", "the shorter waits", reach),
  ...(needsTimes(scope)
    ? []
    : leftOutWarning(scope, "mpiWaitTotals", "of the smallest sums of waits")),
];

/** For the figures of what ranks caused. */
export function causeWarnings(scope: Scope): string[] {
  const unnamedNs = causedBySite(scope)[0];
  const unnamed = `Of the shorter waits, ${format.time(unnamedNs)} name no late rank in this page, and are missing here. \`dwell report\` has them.`;
  return [...waitWarnings(scope, "all ranks"), ...(unnamedNs > 0 ? [unnamed] : [])];
}

/** The waits at one line, of any ranks, for one rank's call at one line. */
export interface LateGroup {
  key: string;
  pattern: number;
  /** These two are those of its heaviest row. Late site 0 stands for many small parts. */
  site: number;
  lateSite: number;
  heaviestNs: number;
  waits: number;
  ns: number;
  longestNs: number;
  /** Rows of `waitRows`. */
  rows: number[];
}

function keyOf(
  { place, rank }: ReturnType<typeof mpiSitesOf>,
  rows: Pick<WaitRows, "site" | "lateSite" | "pattern">,
  i: number,
): string {
  const late = rows.lateSite[i];
  return `${rows.pattern[i]}-${place[rows.site[i]]}-${place[late]}-${rank[late]}`;
}

function newGroup(key: string, pattern: number): LateGroup {
  const sums = { heaviestNs: 0, waits: 0, ns: 0, longestNs: 0 };
  return { key, pattern, site: 0, lateSite: 0, rows: [], ...sums };
}

export const lateGroups = cached((scope: Scope): LateGroup[] => {
  const all = waitRows(scope);
  const { site, lateSite, pattern, waits, ns, longest } = all;
  const sites = mpiSitesOf(scope.profile);
  const groups = new Map<string, LateGroup>();
  // Making a key is slow, and most rows have the one that their site had last.
  const latest = new Array<LateGroup | undefined>(sites.rows);
  for (let i = 0; i < all.rows; i++) {
    if (!admitsWaiter(scope, all, i)) continue;
    let group = latest[site[i]];
    if (group?.lateSite !== lateSite[i] || group.pattern !== pattern[i]) {
      const key = keyOf(sites, all, i);
      group = latest[site[i]] = groups.get(key) ?? newGroup(key, pattern[i]);
      groups.set(key, group);
    }
    if (ns[i] >= group.heaviestNs) {
      group.site = site[i];
      group.lateSite = lateSite[i];
      group.heaviestNs = ns[i];
    }
    group.waits += waits[i];
    group.ns += ns[i];
    group.longestNs = Math.max(group.longestNs, longest[i]);
    group.rows.push(i);
  }
  return [...groups.values()].sort((a, b) => b.ns - a.ns);
});

/** The longest of the group's waits that the page has: a row of them, or -1. */
export function longestWait(scope: Scope, group: LateGroup): number {
  const timed = mpiWaitsOf(scope.profile);
  const { thread, site, lateSite, end, length } = timed;
  const { rank } = mpiSitesOf(scope.profile);
  let longest = -1;
  for (let i = 0; i < timed.rows; i++) {
    if (rank[lateSite[i]] !== rank[group.lateSite]) continue;
    if (longest >= 0 && length[i] <= length[longest]) continue;
    const isKept =
      scope.threads[thread[i]] &&
      admitsSite(scope, site[i]) &&
      scope.touches(end[i] - length[i], end[i]);
    if (isKept && keyOf(mpiSitesOf(scope.profile), timed, i) === group.key) longest = i;
  }
  return longest;
}

const delaysByLateSite = cached((profile: Profile) =>
  indexRows(mpiSitesOf(profile).rows, delaysOf(profile).lateSite),
);

/** What a rank did while others waited for this call of its: rows of delays, the longest first. */
export const delaysBefore = (profile: Profile, lateSite: number): number[] => [
  ...rowsOfThread(delaysByLateSite(profile), lateSite),
];

/** The MPI function that the late rank was itself in, if any. */
export function delayingCall(profile: Profile, delay: number): string | null {
  return (profile.archive.value("entryNames") as (string | null)[])[delaysOf(profile).entry[delay]];
}

/** "solve", or "MPI_Recv in exchange". */
export function describeDelay(profile: Profile, delay: number): string {
  const name = format.scopedName(profile.names[profile.frames.fn[delaysOf(profile).frame[delay]]]);
  const call = delayingCall(profile, delay);
  return call ? `${call} in ${name}` : name;
}

function sumByLateSite(
  profile: Profile,
  { lateSite, ns }: Pick<WaitRows, "lateSite" | "ns">,
): Float64Array {
  const sums = new Float64Array(mpiSitesOf(profile).rows);
  for (let i = 0; i < ns.length; i++) sums[lateSite[i]] += ns[i];
  return sums;
}

/** Unlike the totals, the delays always know the late site. */
const causedInWholeRun = cached((profile: Profile) => sumByLateSite(profile, delaysOf(profile)));

/** How long others waited for each site's calls, within the range. */
export const causedBySite = cached((scope: Scope) =>
  needsTimes(scope)
    ? sumByLateSite(scope.profile, waitRows(scope))
    : causedInWholeRun(scope.profile),
);

/** Others' waiting that passed while one rank was in one function. */
export interface Culprit {
  key: string;
  /** Its heaviest row of delays. */
  delay: number;
  ns: number;
}

/** The filters are about the late rank. A range's waits are shared out as in the whole run. */
export const culpritsOf = cached((scope: Scope): Culprit[] => {
  const { profile } = scope;
  const { rank } = mpiSitesOf(profile);
  const [keptNs, allNs] = [causedBySite(scope), causedInWholeRun(profile)];
  const { rows, lateSite, frame, entry, ns } = delaysOf(profile);
  const culprits = new Map<string, Culprit>();
  for (let delay = 0; delay < rows; delay++) {
    const site = lateSite[delay];
    if (!keptNs[site] || !admitsSite(scope, site)) continue;
    const key = `${rank[site]}-${profile.frames.fn[frame[delay]]}-${entry[delay]}`;
    const culprit = culprits.get(key) ?? { key, delay, ns: 0 };
    culprits.set(key, culprit);
    culprit.ns += Math.floor(Math.min(keptNs[site] / allNs[site], 1) * ns[delay]);
  }
  return [...culprits.values()].sort((a, b) => b.ns - a.ns);
});

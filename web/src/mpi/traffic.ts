/** The calls and transfers that the filters keep. Totals know neither times nor threads, so for
 * such filters the figures come from the traced calls. */
import type { Scope } from "../analysis/scope";
import { cached } from "../data/cached";
import {
  DEEDS,
  lesserCallsOf,
  mpiSitesOf,
  mpiSizesOf,
  NEVER_RETURNED,
  pairsOf,
  stepsOf,
} from "../data/mpi";
import { coarseWarning, leftOut, NARROW } from "./bounds";

const SUMS = ["calls", "unfinished", "ns", "longest", "sent", "received"] as const;

/** Each by site, of all ranks and stacks. */
type SiteSums = Record<(typeof SUMS)[number], Float64Array>;

export const needsTimes = (scope: Scope): boolean =>
  scope.hasRange || scope.filter.threads.length > 0;

/** Sizes and peers are known only of single calls, so their figures take all of those, or none. */
export const sizesAreOfWholeRun = (scope: Scope): boolean =>
  needsTimes(scope) && leftOut(scope, "mpiSteps") > 0;

const flowsNeedSteps = (scope: Scope): boolean => needsTimes(scope) || scope.filtersCode;

export function admitsSite(scope: Scope, site: number): boolean {
  const { rank, stack } = mpiSitesOf(scope.profile);
  return (scope.ranks[rank[site]] & scope.stacks[stack[site]]) === 1;
}

export const flowsAreOfSteps = (scope: Scope): boolean =>
  flowsNeedSteps(scope) && !leftOut(scope, "mpiSteps");

export const callWarnings = (scope: Scope): string[] =>
  needsTimes(scope)
    ? [
        ...scope.profile.warningsOf("mpi-trace"),
        ...coarseWarning(scope, "lesserCalls", "the shorter calls"),
      ]
    : [];

export function flowWarnings(scope: Scope): string[] {
  if (!flowsNeedSteps(scope)) return [];
  if (!leftOut(scope, "mpiSteps")) return scope.profile.warningsOf("mpi-trace");
  return [
    `These are the ranks' totals for the whole run: the page does not hold every call, so it cannot filter them by range, thread or code. For that, ${NARROW}.`,
  ];
}

/** Visits the steps that began a transfer within the range, each with the site that it counts at. */
function visitTransfers(scope: Scope, visit: (step: number, site: number) => void): void {
  const { rows, end, length, thread, site, postedSite, transfer } = stepsOf(scope.profile);
  for (let i = 0; i < rows; i++)
    if (transfer[i] && scope.threads[thread[i]] && scope.holds(end[i] - length[i]))
      visit(i, postedSite[i] || site[i]);
}

function addLesserCalls(scope: Scope, sums: SiteSums): void {
  const lesser = lesserCallsOf(scope.profile);
  for (let i = 0; i < lesser.rows; i++) {
    const [at, end] = [lesser.site[i], lesser.end[i]];
    if (!scope.threads[lesser.thread[i]] || !scope.touches(end - lesser.length[i], end)) continue;
    const part = scope.partOf(end - lesser.length[i], end);
    sums.calls[at] += Math.round(part * lesser.calls[i]);
    sums.ns[at] += Math.round(part * lesser.ns[i]);
    sums.sent[at] += Math.round(part * lesser.sent[i]);
    sums.received[at] += Math.round(part * lesser.received[i]);
    sums.longest[at] = Math.max(sums.longest[at], lesser.longest[i]);
  }
}

/** A call that the range cuts has that part of its time, and counts where it began. */
export const siteSums = cached((scope: Scope): SiteSums => {
  const totals = mpiSitesOf(scope.profile);
  if (!needsTimes(scope)) return totals;
  const sums = Object.fromEntries(
    SUMS.map((name) => [name, new Float64Array(totals.rows)]),
  ) as SiteSums;
  const { rows, end, length, thread, site, calls, gap, sent, received } = stepsOf(scope.profile);
  for (let i = 0; i < rows; i++) {
    const [at, start, isOpen] = [site[i], end[i] - length[i], calls[i] === NEVER_RETURNED];
    if (!calls[i] || !scope.threads[thread[i]] || !scope.touches(start, end[i])) continue;
    // A run of polls has steps of its own, though it was still going on.
    if (isOpen && !totals.unfinished[at]) continue;
    const ns = scope.clip(start, end[i], length[i] - gap[i]);
    if (isOpen) sums.unfinished[at]++;
    else if (start >= scope.from) sums.calls[at] += calls[i];
    sums.ns[at] += ns;
    sums.longest[at] = Math.max(sums.longest[at], Math.floor(ns / Math.abs(calls[i])));
  }
  visitTransfers(scope, (i, at) => {
    sums.sent[at] += sent[i];
    sums.received[at] += received[i];
  });
  addLesserCalls(scope, sums);
  return sums;
});

/** Pairs of a size and a number of messages. */
export function sizesAt(scope: Scope, sites: number[]): number[][] {
  const isWanted = new Uint8Array(mpiSitesOf(scope.profile).rows);
  for (const site of sites) isWanted[site] = 1;
  const sizes: number[][] = [];
  if (needsTimes(scope) && !sizesAreOfWholeRun(scope)) {
    const { transfer, sent, received } = stepsOf(scope.profile);
    visitTransfers(scope, (i, site) => {
      const bytes = sent[i] || received[i];
      if (isWanted[site] && (bytes || DEEDS[transfer[i]] !== "collective")) sizes.push([bytes, 1]);
    });
  } else {
    const { rows, site, from, messages } = mpiSizesOf(scope.profile);
    for (let i = 0; i < rows; i++) if (isWanted[site[i]]) sizes.push([from[i], messages[i]]);
  }
  return sizes;
}

/** Visits what the kept ranks, by id, sent or put to a peer, or got from it. */
export function visitFlows(
  scope: Scope,
  visit: (rank: number, peer: number, isGet: boolean, messages: number, bytes: number) => void,
): void {
  if (flowsAreOfSteps(scope)) {
    const { transfer, peer, sent, received } = stepsOf(scope.profile);
    const { rank } = mpiSitesOf(scope.profile);
    visitTransfers(scope, (i, site) => {
      const deed = DEEDS[transfer[i]];
      if (deed !== "receive" && deed !== "collective" && admitsSite(scope, site))
        visit(rank[site], peer[i], deed === "get", 1, sent[i] || received[i]);
    });
    return;
  }
  const { rows, rank, peer, isGet, messages, bytes } = pairsOf(scope.profile);
  for (let i = 0; i < rows; i++)
    if (scope.ranks[rank[i]]) visit(rank[i], peer[i], isGet[i] > 0, messages[i], bytes[i]);
}

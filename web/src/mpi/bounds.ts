/** What the page, or the recording, left out of a job, and how to see it. */
import type { Scope } from "../analysis/scope";
import { cached } from "../data/cached";
import { isJob, messagesOf, stepsOf, mpiWaitsOf, ranksInOrder } from "../data/mpi";
import { openingOf } from "../data/opening";
import type { Profile } from "../data/profile";
import * as format from "../ui/format";
import { keepsRank } from "./rank-list";

export const NARROW = "make the page with a narrower `--from` and `--to`, or `--rank`";

/** Whose rows a figure is made of. Ranks cause waits in all others. */
export type Reach = "kept ranks" | "all ranks";

/** Whether the filters keep only what those of the command line did, which went in first. */
function isWithinOpening({ profile, from, to, filter }: Scope, reach: Reach): boolean {
  const opening = openingOf(profile);
  const [start = 0, end = Infinity] = opening.range;
  const { threads, ranks } = reach === "all ranks" ? { threads: [], ranks: [] } : filter;
  return (
    from >= start &&
    to <= end &&
    (opening.threads.length === 0 || String(opening.threads) === String(threads)) &&
    ranksInOrder(profile).every(
      ({ number }) => keepsRank(opening.ranks, number) || !keepsRank(ranks, number),
    )
  );
}

/** A table's figure for the rows that the command line did not want, and for those that it did. */
function bound({ archive }: Profile, name: string): number[] {
  return (archive.value(name) as number[] | undefined) ?? [0, 0];
}

/** How many rows that the scope might keep are missing. */
export function leftOut(scope: Scope, table: string): number {
  const [unwanted, wanted] = bound(scope.profile, `${table}LeftOut`);
  return wanted + (unwanted && !isWithinOpening(scope, "kept ranks") ? unwanted : 0);
}

/** Over how long a time rows were added up; 0 if they were not. */
export function grainOf(scope: Scope, table: string, reach: Reach = "kept ranks"): number {
  const [unwanted, wanted] = bound(scope.profile, `${table}Grain`);
  return Math.max(wanted, unwanted && !isWithinOpening(scope, reach) ? unwanted : 0);
}

/** Without a range, the sums are exact. */
export function coarseWarning(scope: Scope, table: string, what: string, reach?: Reach): string[] {
  const grain = scope.hasRange && grainOf(scope, table, reach);
  return grain
    ? [
        `The page adds up ${what} over stretches of up to ${format.time(grain)}, so what lies that near the ends of the range is an estimate. For more detail, ${NARROW}.`,
      ]
    : [];
}

export function leftOutWarning(scope: Scope, table: string, what: string): string[] {
  const rows = leftOut(scope, table);
  return rows
    ? [
        `The page leaves out ${format.count(rows)} ${what}. \`dwell report\` counts them; to see them here, ${NARROW}.`,
      ]
    : [];
}

/** Why the timeline may not show each call, wait and message. */
export const timelineWarnings = cached((scope: Scope): string[] => {
  const { profile } = scope;
  if (!isJob(profile)) return [];
  const tables = [
    ["mpiSteps", "calls", stepsOf],
    ["mpiWaits", "waits", mpiWaitsOf],
    ["mpiMessages", "messages", messagesOf],
  ] as const;
  const parts = tables.flatMap(([table, noun, rowsOf]) => {
    const [kept, [unwanted, wanted]] = [rowsOf(profile).rows, bound(profile, `${table}LeftOut`)];
    const all = format.count(kept + unwanted + wanted);
    return leftOut(scope, table) ? `${format.count(kept)} of ${all} ${noun}` : [];
  });
  const chosen = `The timeline has only the longest ${new Intl.ListFormat("en").format(parts)}. The time of the other calls and waits is spread along the lanes. To see them, ${NARROW}.`;
  return [...profile.warningsOf("mpi-trace"), ...(parts.length ? [chosen] : [])];
});

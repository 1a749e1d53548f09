/** What the page, or the recording, left out of a job, and how to see it. */
import type { Scope } from "../analysis/scope";
import { cached } from "../data/cached";
import { isJob, messagesOf, stepsOf, mpiWaitsOf, ranksInOrder } from "../data/mpi";
import { openingOf } from "../data/opening";
import type { Profile } from "../data/profile";
import * as format from "../ui/format";
import { keepsRank } from "./rank-list";

export const NARROW = "make the page with a narrower `--from` and `--to`, or `--rank`";

/** Whether the filters keep only what those of the command line did, which went in first. */
function isWithinOpening({ profile, from, to, filter }: Scope): boolean {
  const opening = openingOf(profile);
  const [start = 0, end = Infinity] = opening.range;
  return (
    from >= start &&
    to <= end &&
    (opening.threads.length === 0 || String(opening.threads) === String(filter.threads)) &&
    ranksInOrder(profile).every(
      ({ number }) => keepsRank(opening.ranks, number) || !keepsRank(filter.ranks, number),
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
  return wanted + (unwanted && !isWithinOpening(scope) ? unwanted : 0);
}

/** Over how long a time rows were added up; 0 if they were not. */
export function grainOf(scope: Scope, table: string): number {
  const [unwanted, wanted] = bound(scope.profile, `${table}Grain`);
  return Math.max(wanted, unwanted && !isWithinOpening(scope) ? unwanted : 0);
}

export function coarseWarning(scope: Scope, table: string, what: string): string[] {
  const grain = grainOf(scope, table);
  return grain
    ? [
        `The page adds up ${what} over stretches of up to ${format.time(grain)}, so the ends of a range are no sharper than that. For more detail, ${NARROW}.`,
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
  const chosen = `The timeline has only the longest ${new Intl.ListFormat("en").format(parts)}. The time of the other calls is spread along the lanes. To see them, ${NARROW}.`;
  return [...profile.warningsOf("mpi-trace"), ...(parts.length ? [chosen] : [])];
});

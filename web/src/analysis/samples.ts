/** Sums over the samples. Each loop over a million rows is a small function of plain arrays, which
 * the engine compiles once and never has to take back. */
import { cached } from "../data/cached";
import { samplesOf, totalsOf } from "../data/events";
import type { Profile } from "../data/profile";
import type { Scope } from "./scope";
import { sumOf, zeros } from "./selection";

function markWithin(time: Float64Array, from: number, to: number): Uint8Array {
  const marks = new Uint8Array(time.length);
  for (let i = 0; i < time.length; i++) marks[i] = +(time[i] >= from) & +(time[i] < to);
  return marks;
}

/** The marks of the rows whose ids `mask` admits. */
function narrow(marks: Uint8Array, ids: Uint32Array, mask: Uint8Array): Uint8Array {
  const kept = new Uint8Array(marks.length);
  for (let i = 0; i < marks.length; i++) kept[i] = marks[i] & mask[ids[i]];
  return kept;
}

function rowsMarked(marks: Uint8Array): Uint32Array {
  const rows = new Uint32Array(marks.length);
  let count = 0;
  for (let i = 0; i < marks.length; i++) if (marks[i]) rows[count++] = i;
  return rows.subarray(0, count);
}

function sumMarked(
  keyCount: number,
  marks: Uint8Array,
  keys: Uint32Array,
  amounts: Float64Array,
): Float64Array {
  const sums = zeros(keyCount);
  for (let i = 0; i < marks.length; i++) if (marks[i]) sums[keys[i]] += amounts[i];
  return sums;
}

/** Adds `amounts` to `sums`, by `keys`. */
export function addUp(
  sums: Float64Array,
  rows: Uint32Array,
  keys: Uint32Array,
  amounts: Float64Array,
): Float64Array {
  for (let i = 0; i < rows.length; i++) sums[keys[rows[i]]] += amounts[rows[i]];
  return sums;
}

/** The last answer, which a change of threads leaves as it is. */
const ofAllThreads = cached((profile: Profile) => {
  let last: { key: string; marks: Uint8Array; nsByThread?: Float64Array } | undefined;
  return (scope: Scope) => {
    const key = JSON.stringify({ ...scope.filter, threads: null, ranks: null });
    if (last?.key === key) return last;
    const { time, stack, thread } = samplesOf(profile);
    let marks = markWithin(time, scope.from, scope.to);
    if (scope.filtersCode) marks = narrow(marks, stack, scope.stacks);
    if (scope.filtersRegions)
      marks = marks.map((mark, i) => mark && Number(scope.isInRegion(thread[i], time[i])));
    return (last = { key, marks });
  };
});

/** By sample, 1 if the scope keeps it. */
const marksOf = cached((scope: Scope): Uint8Array => {
  const { marks } = ofAllThreads(scope.profile)(scope);
  if (!scope.filtersThreads) return marks;
  return narrow(marks, samplesOf(scope.profile).thread, scope.threads);
});

/** The rows of samples that the scope keeps. */
export const keptSamples = cached((scope: Scope) => rowsMarked(marksOf(scope)));

/** Also for the threads that the scope leaves out. */
export function cpuByThread(scope: Scope): Float64Array {
  const { profile } = scope;
  if (!scope.hasRange && !scope.filtersCode && !scope.filtersRegions)
    return totalsOf(profile).byThread.ns;
  const { thread, ns } = samplesOf(profile);
  const all = ofAllThreads(profile)(scope);
  return (all.nsByThread ??= sumMarked(profile.threads.length, all.marks, thread, ns));
}

function sumByStack(scope: Scope, amount: "ns" | "counts"): Float64Array {
  if (!scope.isFiltered) return totalsOf(scope.profile).byStack[amount];
  const samples = samplesOf(scope.profile);
  return sumMarked(scope.stacks.length, marksOf(scope), samples.stack, samples[amount]);
}

export const cpuByStack = cached((scope: Scope) => sumByStack(scope, "ns"));

export const samplesByStack = cached((scope: Scope) => sumByStack(scope, "counts"));

export const sampleCount = (scope: Scope): number => sumOf(samplesByStack(scope));

function countUpTo(scope: Scope, enough: number): number {
  const { counts } = samplesOf(scope.profile);
  const marks = marksOf(scope);
  let count = 0;
  for (let i = marks.indexOf(1); i >= 0 && count < enough; i = marks.indexOf(1, i + 1))
    count += counts[i];
  return count;
}

/** Under this many, `dwell report` warns too. */
const FEW_SAMPLES = 50;

/** Their number if there are few; null if there are enough. */
export const fewSamples = cached((scope: Scope): number | null => {
  if (scope.profile.summary.samples === null) return null;
  const count = scope.isFiltered ? countUpTo(scope, FEW_SAMPLES) : sampleCount(scope);
  return count < FEW_SAMPLES ? count : null;
});

/** Sums over the samples. Each loop over a million rows is a small function of plain arrays, which
 * the engine compiles once and never has to take back. */
import { cached } from "../data/cached";
import { samplesOf } from "../data/events";
import type { Profile } from "../data/profile";
import type { Scope } from "./scope";

function rowsWithin(time: Float64Array, from: number, to: number): Uint32Array {
  const rows = new Uint32Array(time.length);
  let count = 0;
  for (let i = 0; i < time.length; i++) if (time[i] >= from && time[i] < to) rows[count++] = i;
  return rows.subarray(0, count);
}

function rowsAdmitted(rows: Uint32Array, ids: Uint32Array, mask: Uint8Array): Uint32Array {
  const kept = new Uint32Array(rows.length);
  let count = 0;
  for (let i = 0; i < rows.length; i++) if (mask[ids[rows[i]]]) kept[count++] = rows[i];
  return kept.subarray(0, count);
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
  let last: { key: string; rows: Uint32Array; nsByThread: Float64Array } | undefined;
  return (scope: Scope) => {
    const key = JSON.stringify({ ...scope.filter, threads: null, ranks: null });
    if (last?.key === key) return last;
    const { time, stack, thread, ns } = samplesOf(profile);
    let rows = rowsWithin(time, scope.from, scope.to);
    if (scope.filtersCode) rows = rowsAdmitted(rows, stack, scope.stacks);
    if (scope.filtersRegions) rows = rows.filter((i) => scope.isInRegion(thread[i], time[i]));
    const nsByThread = addUp(new Float64Array(profile.threads.length), rows, thread, ns);
    return (last = { key, rows, nsByThread });
  };
});

/** The rows of samples that the scope keeps. */
export const keptSamples = cached((scope: Scope): Uint32Array => {
  const { rows } = ofAllThreads(scope.profile)(scope);
  if (!scope.filtersThreads) return rows;
  return rowsAdmitted(rows, samplesOf(scope.profile).thread, scope.threads);
});

/** Also for the threads that the scope leaves out. */
export const cpuByThread = (scope: Scope): Float64Array =>
  ofAllThreads(scope.profile)(scope).nsByThread;

function sumByStack(scope: Scope, amounts: Float64Array): Float64Array {
  const { stack } = samplesOf(scope.profile);
  return addUp(new Float64Array(scope.stacks.length), keptSamples(scope), stack, amounts);
}

export const cpuByStack = cached((scope: Scope) => sumByStack(scope, samplesOf(scope.profile).ns));

export const samplesByStack = cached((scope: Scope) =>
  sumByStack(scope, samplesOf(scope.profile).counts),
);

export const sampleCount = (scope: Scope): number =>
  samplesByStack(scope).reduce((sum, count) => sum + count, 0);

/** Under this many, `dwell report` warns too. */
const FEW_SAMPLES = 50;

/** Their number if there are few; null if there are enough. */
export const fewSamples = cached((scope: Scope): number | null => {
  if (scope.profile.summary.samples === null) return null;
  const { counts } = samplesOf(scope.profile);
  let count = 0;
  return keptSamples(scope).some((row) => (count += counts[row]) >= FEW_SAMPLES) ? null : count;
});

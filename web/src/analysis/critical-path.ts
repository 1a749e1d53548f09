/** The part of the critical path that a scope keeps, by stack. As in src/analysis/waits/critical_path.c,
 * each thread's running time of one kind is pooled, and shared among the samples that fall in it. */
import { cached } from "../data/cached";
import { PATH_KINDS, pathOf, samplesOf, SPIN } from "../data/events";
import type { Profile } from "../data/profile";
import type { Scope } from "./scope";

const RUNNING_KINDS = PATH_KINDS.indexOf("blocked");

export interface PathTime {
  byStack: Float64Array;
  /** By kind, then by function. A wait belongs to the innermost frame that is the program's own. */
  byKind: Float64Array[];
}

/** For each sample, the segment in which its own thread was running on the path then; or -1. */
const segmentsOfSamples = cached((profile: Profile) => {
  const path = pathOf(profile);
  const samples = samplesOf(profile);
  return Int32Array.from(samples.time, (time, i) => {
    let [low, high] = [0, path.rows];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (path.end[middle] - path.length[middle] > time) low = middle + 1;
      else high = middle;
    }
    const isOnPath = time < path.end[low] && path.thread[low] === samples.thread[i];
    return isOnPath && path.kind[low] < RUNNING_KINDS && samples.bin[i] !== SPIN ? low : -1;
  });
});

const notSampledStack = cached((profile: Profile) => {
  const stacks = ["[not sampled]", "[no stack]"].map((name) =>
    profile.stacks.parent.findIndex(
      (parent, id) => !parent && profile.isStandIn(profile.leafFunction(id), name),
    ),
  );
  return stacks.find((id) => id > 0) ?? 0;
});

function visitSamplesOnPath(
  scope: Scope,
  visit: (pool: number, stack: number, weight: number) => void,
): void {
  const path = pathOf(scope.profile);
  const samples = samplesOf(scope.profile);
  const segments = segmentsOfSamples(scope.profile);
  for (let i = 0; i < samples.rows; i++) {
    const segment = segments[i];
    if (segment < 0 || !scope.holds(samples.time[i])) continue;
    const start = Math.max(path.end[segment] - path.length[segment], scope.from);
    // Time that no sample saw comes in lumps, which may have built up long before.
    const weight = Math.min(samples.ns[i], samples.counts[i] ? Infinity : samples.time[i] - start);
    const pool = samples.thread[i] * RUNNING_KINDS + path.kind[segment];
    if (weight > 0) visit(pool, samples.stack[i], weight);
  }
}

export const pathTime = cached((scope: Scope): PathTime => {
  const { profile } = scope;
  const path = pathOf(profile);
  const byStack = new Float64Array(profile.stacks.rows);
  const byKind = PATH_KINDS.map(() => new Float64Array(profile.functions.rows));
  const credit = (thread: number, stack: number, fn: number, kind: number, ns: number): void => {
    if (!scope.admits(thread, stack)) return;
    byStack[stack] += ns;
    byKind[kind][fn] += ns;
  };

  const [poolNs, weights, weightServed, nsServed] = [0, 1, 2, 3].map(
    () => new Float64Array(profile.threads.length * RUNNING_KINDS),
  );
  for (let i = 0; i < path.rows; i++) {
    const [thread, kind] = [path.thread[i], path.kind[i]];
    const ns = scope.clip(path.end[i] - path.length[i], path.end[i], path.length[i]);
    if (kind < RUNNING_KINDS) poolNs[thread * RUNNING_KINDS + kind] += ns;
    else credit(thread, path.stack[i], profile.frames.fn[path.frame[i]], kind, ns);
  }

  const serve = (pool: number, stack: number, dueNs: number): void => {
    const [thread, kind] = [Math.floor(pool / RUNNING_KINDS), pool % RUNNING_KINDS];
    credit(thread, stack, profile.leafFunction(stack), kind, dueNs - nsServed[pool]);
    nsServed[pool] = dueNs;
  };
  visitSamplesOnPath(scope, (pool, _stack, weight) => (weights[pool] += weight));
  visitSamplesOnPath(scope, (pool, stack, weight) => {
    weightServed[pool] += weight;
    serve(pool, stack, Math.floor(poolNs[pool] * (weightServed[pool] / weights[pool])));
  });
  poolNs.forEach((ns, pool) => serve(pool, notSampledStack(profile), ns));
  return { byStack, byKind };
});

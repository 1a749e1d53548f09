/** How many threads ran at once, and what ran while the CPUs were well or poorly used. */
import { cached } from "../data/cached";
import { type Bin, BINS, samplesOf } from "../data/events";
import type { Profile } from "../data/profile";
import { keptSamples } from "./samples";
import type { Scope } from "./scope";

export type ByBin = Record<Bin, number>;

const noTime = (): ByBin => ({ none: 0, idle: 0, poor: 0, ok: 0, ideal: 0, over: 0, spin: 0 });

export const slicesOf = cached(({ archive }: Profile) =>
  archive.table("slices", ["running", "bin"], ["end", "length", "ns"]),
);

export interface Level {
  running: number;
  ns: number;
  byBin: ByBin;
}

/** By ascending count. Concurrency is the whole program's, so only the range applies. */
export const concurrencyLevels = cached((scope: Scope): Level[] => {
  const slices = slicesOf(scope.profile);
  const levels = new Map<number, Level>();
  for (let i = 0; i < slices.rows; i++) {
    const ns = scope.clip(slices.end[i] - slices.length[i], slices.end[i], slices.ns[i]);
    if (ns === 0) continue;
    const running = slices.running[i];
    const level = levels.get(running) ?? { running, ns: 0, byBin: noTime() };
    levels.set(running, level);
    level.ns += ns;
    level.byBin[BINS[slices.bin[i]]] += ns;
  }
  return [...levels.values()].sort((a, b) => a.running - b.running);
});

export interface Utilization {
  fn: number;
  selfNs: number;
  byBin: ByBin;
  /** In a threading runtime, or in Dwell's hooks. */
  overheadNs: number;
}

const overheadStacks = cached(
  ({ archive }: Profile) => new Set(archive.table("overhead", ["stack"]).stack),
);

/** Most poorly used time first, so that serial hotspots lead. */
export const utilization = cached((scope: Scope): Utilization[] => {
  const { profile } = scope;
  const { stack, ns, bin } = samplesOf(profile);
  const overhead = overheadStacks(profile);
  const byFunction = new Array<Utilization | undefined>(profile.functions.rows);
  for (const i of keptSamples(scope)) {
    const fn = profile.leafFunction(stack[i]);
    const row = (byFunction[fn] ??= { fn, selfNs: 0, byBin: noTime(), overheadNs: 0 });
    // A thread that used CPU time was running, even if the count had just dropped to none.
    const name = BINS[bin[i]] === "idle" ? "poor" : BINS[bin[i]];
    row.selfNs += ns[i];
    if (name !== "none" && name !== "spin" && overhead.has(stack[i])) row.overheadNs += ns[i];
    else row.byBin[name] += ns[i];
  }
  return byFunction
    .filter((row) => row !== undefined)
    .filter((row) => row.selfNs > 0)
    .sort((a, b) => b.byBin.poor - a.byBin.poor || b.selfNs - a.selfNs);
});

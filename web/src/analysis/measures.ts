/** What a stack can be weighed by. Every view of stacks offers each measure that is listed here. */
import { samplesOf, sitesOf, SPIN } from "../data/events";
import { isWorthOffering, type Profile } from "../data/profile";
import { pathTime } from "./critical-path";
import { eventMeasures } from "./events";
import { HEAP_MEASURES } from "./heap";
import { addUp, cpuByStack, keptSamples } from "./samples";
import type { Scope } from "./scope";
import { waitSums } from "./waits";

export type Unit = "time" | "bytes" | "count";

export interface Measure {
  /** As `--measure` has it. */
  id: string;
  title: string;
  noun: string;
  meaning: string;
  unit: Unit;
  /** Measures of one family share a place in the switch. */
  family?: string;
  /** Whether its samples land after the instruction that caused them. */
  skids?: boolean;
  /** What to know before trusting it, besides the summary's warnings. */
  warnings?(scope: Scope): string[];
  /** Why this result cannot be weighed so, and the way out; null if it can. */
  lack(profile: Profile): string | null;
  /** Whether it is worth a place in the switch. */
  isOffered?(profile: Profile): boolean;
  /** The amount in each stack. */
  weigh(scope: Scope): Float64Array;
}

function waitTime(scope: Scope, keeps: (isIdle: boolean) => boolean): Float64Array {
  const sites = sitesOf(scope.profile);
  const byStack = new Float64Array(scope.stacks.length);
  for (const { site, ns } of waitSums(scope))
    if (keeps(sites.idle[site] === 1)) byStack[sites.stack[site]] += ns;
  return byStack;
}

/** Spinning is both CPU time and part of a wait, and counts as the wait. */
function wallTime(scope: Scope): Float64Array {
  const { stack, ns, bin } = samplesOf(scope.profile);
  const working = keptSamples(scope).filter((row) => bin[row] !== SPIN);
  return addUp(
    waitTime(scope, () => true),
    working,
    stack,
    ns,
  );
}

export function lackOfWaits(profile: Profile): string | null {
  return profile.sawCalls("threading") ? null : profile.warningsOf("waits").join(" ");
}

const ofWaits = {
  unit: "time",
  lack: lackOfWaits,
  warnings: ({ profile }: Scope) => profile.warningsOf("waits"),
} as const;

export const CPU: Measure = {
  id: "cpu",
  title: "CPU",
  noun: "CPU time",
  meaning: "Time spent running",
  unit: "time",
  skids: true,
  lack: ({ summary }) => (summary.cpu_ns === null ? "This profile holds no CPU time." : null),
  weigh: cpuByStack,
};

export const WAIT: Measure = {
  id: "wait",
  title: "Waiting",
  noun: "waiting",
  meaning: "Time spent blocked, but for idle workers' waits",
  ...ofWaits,
  weigh: (scope) => waitTime(scope, (isIdle) => !isIdle),
};

export const IDLE: Measure = {
  id: "idle",
  title: "Idle",
  noun: "idle time",
  meaning: "Workers' waits for work",
  ...ofWaits,
  isOffered: (profile) => sitesOf(profile).idle.includes(1),
  weigh: (scope) => waitTime(scope, (isIdle) => isIdle),
};

const WALL: Measure = {
  id: "wall",
  title: "Wall",
  noun: "wall time",
  meaning: "Running and all waits, summed over threads. Time spent ready has no stack",
  ...ofWaits,
  skids: true,
  weigh: wallTime,
};

export const PATH: Measure = {
  id: "path",
  title: "Critical path",
  noun: "time on the critical path",
  meaning: "The work and waits that set the elapsed time",
  ...ofWaits,
  skids: true,
  weigh: (scope) => pathTime(scope).byStack,
};

const MEASURES = [CPU, WAIT, IDLE, WALL, PATH, ...Object.values(HEAP_MEASURES)];

const measuresOf = (profile: Profile): Measure[] => [...MEASURES, ...eventMeasures(profile)];

export function findMeasure(profile: Profile, id: string): Measure {
  const usual = CPU.lack(profile) ? (eventMeasures(profile).at(0) ?? CPU) : CPU;
  return measuresOf(profile).find((measure) => measure.id === id) ?? usual;
}

/** Those in the switch. An address may have chosen one that would not be. */
export function offeredMeasures(profile: Profile, chosen: Measure): Measure[] {
  return measuresOf(profile).filter((each) => each === chosen || isWorthOffering(profile, each));
}

/** The tables of things that happened at some time. Each is decoded when first needed. */
import { cached } from "./cached";
import type { Profile } from "./profile";

/** How well the CPUs were used, as the result numbers it. */
export const BINS = ["none", "idle", "poor", "ok", "ideal", "over", "spin"] as const;
export type Bin = (typeof BINS)[number];
export const SPIN = BINS.indexOf("spin");

const sampleIds = (name: string): ((profile: Profile) => Uint32Array) =>
  cached(({ archive }: Profile) => archive.ids("samples", name));
const sampleAmounts = (name: string): ((profile: Profile) => Float64Array) =>
  cached(({ archive }: Profile) => archive.amounts("samples", name));

/** Each is decoded by itself, so that this can be done ahead in steps. */
export const SAMPLE_COLUMNS = {
  thread: sampleIds("thread"),
  stack: sampleIds("stack"),
  bin: sampleIds("bin"),
  ns: sampleAmounts("ns"),
  counts: sampleAmounts("counts"),
  time: cached(({ archive }: Profile) => {
    const time = archive.amounts("samples", "timeUs");
    for (let i = 0; i < time.length; i++) time[i] *= 1000;
    return time;
  }),
};

/** CPU time that a thread spent in a stack, up to `time`. It `counts` unless it is [not sampled]. */
export const samplesOf = cached((profile: Profile) => {
  const { thread, stack, bin, ns, counts, time } = SAMPLE_COLUMNS;
  return {
    rows: thread(profile).length,
    thread: thread(profile),
    stack: stack(profile),
    bin: bin(profile),
    ns: ns(profile),
    counts: counts(profile),
    time: time(profile),
  };
});

/** The samples of the whole run, added up. */
export const totalsOf = cached(({ archive }: Profile) => ({
  byStack: archive.table("stackTotals", [], ["ns", "counts"]),
  byThread: archive.table("threadTotals", [], ["ns"]),
}));

/** Stretches of a thread's life, by thread and then by time. */
export const spansOf = cached(({ archive }: Profile) => ({
  ...archive.table("spans", ["thread"], ["start", "length", "running", "ready", "blocked"]),
  /** What they were estimated from; null if they were recorded. */
  caveat: archive.value("spansCaveat") as string | null,
}));

export interface WaitObject {
  name: string;
  kind: string;
  isForThreads: boolean;
  region?: { frame: number; runs: number; elapsedNs: number; threadNs: number };
}

export const objectsOf = (profile: Profile): WaitObject[] =>
  profile.archive.value("objects") as WaitObject[];

/** What like waits have in common. `frame` is the innermost one that is the program's own. */
export const sitesOf = cached(({ archive }: Profile) => ({
  ...archive.table("sites", [
    "thread",
    "stack",
    "frame",
    "object",
    "holderStack",
    "holderFrame",
    "joined",
    "idle",
  ]),
  reason: archive.value("siteReasons") as string[],
}));

/** The `waker` ended a wait `handOver` before the waiter ran again. */
export const waitsOf = cached(({ archive }: Profile) =>
  archive.table(
    "waits",
    ["site", "unfinished", "holder", "waker"],
    ["end", "length", "ns", "count", "handOver"],
  ),
);

export const PATH_KINDS = ["running", "awaited", "blocked", "handOver"] as const;

/** The critical path's segments, latest first. They cover the elapsed time once. */
export const pathOf = cached(({ archive }: Profile) =>
  archive.table("path", ["thread", "kind", "stack", "frame"], ["end", "length"]),
);

/** The rows of each thread: `order`, from `starts[thread]` up to `starts[thread + 1]`. */
export interface ThreadIndex {
  starts: Uint32Array;
  order: Uint32Array;
}

export const indexByThread = (profile: Profile, threadOfRow: Uint32Array): ThreadIndex =>
  indexRows(profile.threads.length, threadOfRow);

/** The same for any ids below `count`. */
export function indexRows(count: number, threadOfRow: Uint32Array): ThreadIndex {
  const starts = new Uint32Array(count + 1);
  for (const thread of threadOfRow) starts[thread + 1]++;
  for (let thread = 1; thread < starts.length; thread++) starts[thread] += starts[thread - 1];
  const next = starts.slice();
  const order = new Uint32Array(threadOfRow.length);
  for (let row = 0; row < order.length; row++) order[next[threadOfRow[row]]++] = row;
  return { starts, order };
}

export function rowsOfThread({ starts, order }: ThreadIndex, thread: number): Uint32Array {
  return order.subarray(starts[thread], starts[thread + 1]);
}

export const samplesByThread = cached((profile: Profile) =>
  indexByThread(profile, samplesOf(profile).thread),
);

export const spansByThread = cached((profile: Profile) =>
  indexByThread(profile, spansOf(profile).thread),
);

export const waitsByThread = cached((profile: Profile) => {
  const { thread } = sitesOf(profile);
  return indexByThread(
    profile,
    waitsOf(profile).site.map((site) => thread[site]),
  );
});

/** When the recording ends. An unfinished one may hold samples later than it says. */
export const endOf = ({ summary, archive }: Profile): number =>
  Math.max(summary.elapsed_ns ?? 0, 1000, archive.most("samples", "timeUs") * 1000 + 1);

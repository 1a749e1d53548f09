/** The heap within a scope. It is recorded by process and stack, over each process's whole life. */
import { cached } from "../data/cached";
import type { Profile } from "../data/profile";
import type { Measure } from "./measures";
import type { Scope } from "./scope";

const AMOUNTS = [
  "allocations",
  "allocated",
  "peak",
  "shortLived",
  "leaked",
  "leakedBlocks",
  "held",
  "heldBlocks",
] as const;
export type HeapAmount = (typeof AMOUNTS)[number];
export type HeapSum = Record<HeapAmount, number>;

/** `frame`, in `ownerStack`, is the innermost one outside the allocator and the runtime. */
export const heapSitesOf = cached(({ archive }: Profile) =>
  archive.table(
    "heapSites",
    ["process", "stack", "frame", "ownerStack", "isMapping"],
    [...AMOUNTS],
  ),
);

export const heapSizesOf = cached(({ archive }: Profile) =>
  archive.table("heapSizes", ["process"], ["from", "allocations", "bytes"]),
);

/** What a process held from then on, in time order. `resident` is negative if it is unknown. */
export const heapLevelsOf = cached(({ archive }: Profile) =>
  archive.table("heapLevels", ["process"], ["time", "heap", "resident"]),
);

export const hasHeap = (profile: Profile): boolean => profile.hasAnalysis("heap");

/** With --heap-sample, every figure is an estimate. */
export const heapIsSampled = ({ archive }: Profile): boolean =>
  Number(archive.value("heapSampleBytes")) > 0;

export function lackOfHeap(profile: Profile): string | null {
  return heapSitesOf(profile).rows > 0
    ? null
    : profile.warningsOf("heap").join(" ") || "No allocations were seen.";
}

export function heapWarnings({ profile, filter, hasRange }: Scope): string[] {
  const unapplied =
    "The heap is summed over each process's whole life. A range does not apply to it, and " +
    "choosing a thread keeps all of that thread's process.";
  return [...profile.warningsOf("heap"), ...(hasRange || filter.threads.length ? [unapplied] : [])];
}

const keptSites = cached((scope: Scope): number[] => {
  const { process, stack } = heapSitesOf(scope.profile);
  return [...process.keys()].filter(
    (i) => scope.admitsProcess(process[i]) && scope.stacks[stack[i]],
  );
});

export interface HeapGroup extends HeapSum {
  key: string;
  /** The first is the heaviest. */
  sites: number[];
}

/** Heaviest first, by `rank` and then by bytes allocated. */
export function groupSites(
  profile: Profile,
  sites: number[],
  keyOf: (site: number) => string,
  rank: (amount: (name: HeapAmount) => number) => number,
): HeapGroup[] {
  const table = heapSitesOf(profile);
  const groups = new Map<string, HeapGroup>();
  const rankOf = (site: number): number => rank((name) => table[name][site]);
  for (const site of sites) {
    const key = keyOf(site);
    const group = groups.get(key) ?? { ...noHeap(), key, sites: [] };
    groups.set(key, group);
    for (const name of AMOUNTS) group[name] += table[name][site];
    const { sites: own } = group;
    own.push(site);
    if (rankOf(site) > rankOf(own[0])) [own[0], own[own.length - 1]] = [site, own[0]];
  }
  return [...groups.values()].sort(
    (a, b) => rank((name) => b[name]) - rank((name) => a[name]) || b.allocated - a.allocated,
  );
}

const noHeap = (): HeapSum => Object.fromEntries(AMOUNTS.map((name) => [name, 0])) as HeapSum;

export const heapTotal = cached(
  (scope: Scope): HeapSum =>
    groupSites(
      scope.profile,
      keptSites(scope),
      () => "",
      () => 0,
    ).at(0) ?? noHeap(),
);

export const heapByFunction = cached((scope: Scope) => {
  const { profile } = scope;
  const { frame } = heapSitesOf(profile);
  return groupSites(
    profile,
    keptSites(scope),
    (site) => String(profile.frames.fn[frame[site]]),
    (amount) => amount("peak"),
  );
});

/** By stack, a number that stacks share if they pass through the same lines. */
const linePaths = cached(({ stacks, locations, frames }: Profile) => {
  const numbers = new Map<string, number>();
  const paths = new Uint32Array(stacks.rows);
  const step = (stack: number, lastFrame: number): number => {
    let path = paths[stacks.parent[stack]];
    for (let at = locations.first[stacks.location[stack]]; at <= lastFrame; at++) {
      const key = `${path} ${frames.fn[at]} ${frames.file[at]} ${frames.line[at]}`;
      if (!numbers.has(key)) numbers.set(key, numbers.size + 1);
      path = numbers.get(key) ?? 0;
    }
    return path;
  };
  for (let id = 1; id < stacks.rows; id++)
    paths[id] = step(id, locations.last[stacks.location[id]]);
  return step;
});

/** One line may reach the allocator along many ways through its libraries, which count as one. */
export function stackKeyOf(profile: Profile): (site: number) => string {
  const { ownerStack, frame, isMapping } = heapSitesOf(profile);
  const pathTo = linePaths(profile);
  return (site) => `${pathTo(ownerStack[site], frame[site])}-${isMapping[site]}`;
}

/** With what was still held by processes that did not exit. */
export const heapLeaks = cached((scope: Scope) =>
  groupSites(
    scope.profile,
    keptSites(scope),
    stackKeyOf(scope.profile),
    (amount) => amount("leaked") + amount("held"),
  ).filter(({ leakedBlocks, heldBlocks }) => leakedBlocks + heldBlocks > 0),
);

function heapMeasure(
  amount: HeapAmount,
  facts: Pick<Measure, "id" | "title" | "noun" | "meaning" | "unit">,
): Measure {
  const weigh = (scope: Scope): Float64Array => {
    const sites = heapSitesOf(scope.profile);
    const byStack = new Float64Array(scope.stacks.length);
    for (const site of keptSites(scope)) byStack[sites.stack[site]] += sites[amount][site];
    return byStack;
  };
  return {
    ...facts,
    family: "Heap",
    lack: lackOfHeap,
    isOffered: hasHeap,
    warnings: heapWarnings,
    weigh,
  };
}

export const HEAP_MEASURES = {
  peak: heapMeasure("peak", {
    id: "peak",
    title: "At peak",
    noun: "memory at the peak",
    meaning: "Held at the moment of its process's peak",
    unit: "bytes",
  }),
  allocated: heapMeasure("allocated", {
    id: "allocated",
    title: "Allocated",
    noun: "allocated memory",
    meaning: "All that was asked for, freed or not",
    unit: "bytes",
  }),
  allocations: heapMeasure("allocations", {
    id: "allocations",
    title: "Allocations",
    noun: "allocations",
    meaning: "Calls to the allocator",
    unit: "count",
  }),
  shortLived: heapMeasure("shortLived", {
    id: "short-lived",
    title: "Short-lived",
    noun: "short-lived allocations",
    meaning: "Freed before their thread allocated anything else",
    unit: "count",
  }),
  leaked: heapMeasure("leaked", {
    id: "leaked",
    title: "Leaked",
    noun: "leaked memory",
    meaning: "Never freed by a process that exited",
    unit: "bytes",
  }),
};

/** Which time the filters keep. The rules are those of `dwell report`. */
import { ranksOf } from "../data/mpi";
import type { Profile } from "../data/profile";
import { keepsRank, type RankList } from "../mpi/rank-list";
import { type Presence, presenceIn } from "./presence";

/** Each list keeps everything while it is empty. */
export interface Filter {
  /** From and to, in nanoseconds. */
  range: number[];
  threads: number[];
  ranks: RankList;
  /** Stacks that pass through one of them. */
  functions: number[];
  /** Stacks that end in one of them. */
  modules: number[];
  /** Samples and waits within one of them. */
  regions: number[];
}

function maskOf(ids: number[], size: number): Uint8Array {
  const mask = new Uint8Array(size).fill(ids.length ? 0 : 1);
  for (const id of ids) if (id > 0) mask[id] = 1;
  return mask;
}

function stacksThrough(profile: Profile, functions: Uint8Array): Uint8Array {
  const { stacks, locations, frames } = profile;
  const mask = new Uint8Array(stacks.rows);
  for (let id = 1; id < stacks.rows; id++) {
    const location = stacks.location[id];
    let passes = mask[stacks.parent[id]];
    for (let frame = locations.first[location]; frame <= locations.last[location]; frame++)
      passes |= functions[frames.fn[frame]];
    mask[id] = passes;
  }
  return mask;
}

function keepRanks(profile: Profile, list: RankList, threads: Uint8Array): void {
  const isKept = ranksOf(profile).map(({ id, number }) => id > 0 && keepsRank(list, number));
  profile.threads.forEach(({ rank = 0 }, id) => (threads[id] &= Number(isKept[rank])));
}

export class Scope {
  readonly from: number;
  readonly to: number;
  /** By id, 1 for those that the filters let through. */
  readonly threads: Uint8Array;
  readonly ranks: Uint8Array;
  readonly modules: Uint8Array;
  readonly stacks: Uint8Array;
  readonly isInRegion: Presence;
  private readonly processes: Set<number>;

  constructor(
    readonly profile: Profile,
    readonly filter: Filter,
  ) {
    [this.from, this.to] = this.hasRange ? filter.range : [0, Infinity];
    this.threads = maskOf(filter.threads, profile.threads.length);
    if (filter.ranks.length) keepRanks(profile, filter.ranks, this.threads);
    const kept = this.filtersThreads ? profile.threads.filter((_, id) => this.threads[id]) : [];
    this.processes = new Set(kept.map(({ processId }) => processId));
    this.ranks = new Uint8Array(ranksOf(profile).length).fill(Number(!this.filtersThreads));
    for (const { rank } of kept) if (rank) this.ranks[rank] = 1;
    this.isInRegion = this.filtersRegions ? presenceIn(profile, filter.regions) : () => true;
    this.modules = maskOf(filter.modules, profile.modules.length);
    this.stacks = filter.functions.length
      ? stacksThrough(profile, maskOf(filter.functions, profile.functions.rows))
      : new Uint8Array(profile.stacks.rows).fill(1);
    if (filter.modules.length)
      for (let id = 0; id < this.stacks.length; id++)
        this.stacks[id] &= this.modules[profile.functions.module[profile.leafFunction(id)]];
  }

  get hasRange(): boolean {
    return this.filter.range.length > 0;
  }

  get filtersCode(): boolean {
    return this.filter.functions.length + this.filter.modules.length > 0;
  }

  get filtersThreads(): boolean {
    return this.filter.threads.length + this.filter.ranks.length > 0;
  }

  get filtersRegions(): boolean {
    return this.filter.regions.length > 0;
  }

  get isFiltered(): boolean {
    return this.hasRange || this.filtersCode || this.filtersThreads || this.filtersRegions;
  }

  admits(thread: number, stack: number): boolean {
    return (this.threads[thread] & this.stacks[stack]) === 1;
  }

  /** For what is recorded by process alone: whether any of its threads is kept. */
  admitsProcess(process: number): boolean {
    return !this.filtersThreads || this.processes.has(process);
  }

  admitsFunction(fn: number): boolean {
    return this.modules[this.profile.functions.module[fn]] === 1;
  }

  holds(time: number): boolean {
    return time >= this.from && time < this.to;
  }

  /** An interval excludes its end, but an instant is not empty. */
  touches(start: number, end: number): boolean {
    return start < this.to && (end > this.from || start >= this.from);
  }

  /** How much of the interval lies within the range, from 0 to 1. */
  partOf(start: number, end: number): number {
    if (start === end) return Number(this.holds(start));
    return Math.max(Math.min(end, this.to) - Math.max(start, this.from), 0) / (end - start);
  }

  /** The part of `amount`, spread evenly from `start` to `end`, that lies within the range. */
  clip(start: number, end: number, amount: number): number {
    if (start === end) return this.holds(start) ? amount : 0;
    const inside = Math.min(end, this.to) - Math.max(start, this.from);
    if (inside <= 0) return 0;
    if (inside === end - start) return amount;
    return Number((BigInt(amount) * BigInt(inside)) / BigInt(end - start));
  }
}

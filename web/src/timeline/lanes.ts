/** What a thread's lane shows: its states, with blocked time coloured by what it waited for. */
import { cached } from "../data/cached";
import { callSpansByThread, callSpansOf } from "../data/calls";
import {
  rowsOfThread,
  samplesByThread,
  samplesOf,
  sitesOf,
  spansByThread,
  spansOf,
  waitsByThread,
  waitsOf,
} from "../data/events";
import type { Profile } from "../data/profile";
import type { Axis } from "./axis";
import { mpiShares } from "./mpi-lanes";

/** From the bottom of a lane to its top. Each has a colour in the style sheet. */
export const STATES = {
  running: "Running",
  ready: "Ready",
  contended: "on a thread",
  io: "on I/O",
  blocked: "otherwise",
  mpi: "In MPI",
  "mpi-wait": "Waiting for a rank",
};
export type State = keyof typeof STATES;

const CONTENTION = ["lock", "condition", "semaphore", "barrier", "futex"];
const IO = ["file", "pipe", "socket", "terminal"];

export const siteStates = cached((profile: Profile): State[] => {
  const { reason, idle } = sitesOf(profile);
  return reason.map((why, site) => {
    if (idle[site]) return "blocked";
    return CONTENTION.includes(why) ? "contended" : IO.includes(why) ? "io" : "blocked";
  });
});

export class Lanes {
  /** By thread; -1 if it has none. */
  readonly laneOf: Int32Array;

  constructor(
    private readonly profile: Profile,
    /** From top to bottom, the threads of each. */
    readonly threads: number[][],
  ) {
    this.laneOf = new Int32Array(profile.threads.length).fill(-1);
    threads.forEach((ids, lane) => ids.forEach((id) => (this.laneOf[id] = lane)));
  }

  threadAt(lane: number, time: number): number | undefined {
    const ids = this.threads.at(lane);
    return ids?.findLast((id) => this.profile.threads[id].startNs <= time) ?? ids?.[0];
  }
}

/** For each state, the share that it has of each of `count` columns. */
export function stateShares(
  profile: Profile,
  threads: number[],
  axis: Axis,
  count: number,
): Record<State, Float32Array> {
  const [running, ready, contended, io, blocked] = Object.keys(STATES).map(
    () => new Float32Array(count),
  );
  const [mpi, waiting] = mpiShares(profile, threads, axis, count);
  const shares = { running, ready, contended, io, blocked, mpi, "mpi-wait": waiting };
  const spans = spansOf(profile);
  for (const thread of threads)
    for (const i of rowsOfThread(spansByThread(profile), thread)) {
      const end = spans.start[i] + spans.length[i];
      if (!axis.shows(spans.start[i], end)) continue;
      axis.spread(running, spans.start[i], end, spans.running[i]);
      axis.spread(ready, spans.start[i], end, spans.ready[i]);
      axis.spread(blocked, spans.start[i], end, spans.blocked[i]);
    }
  const waits = waitsOf(profile);
  const states = siteStates(profile);
  for (const thread of threads)
    for (const i of rowsOfThread(waitsByThread(profile), thread)) {
      const state = states[waits.site[i]];
      if (state !== "blocked")
        axis.spread(shares[state], waits.end[i] - waits.length[i], waits.end[i], waits.ns[i]);
    }
  // A wait may spin or queue for a CPU, so it colours only the time that was really blocked.
  for (let column = 0; column < count; column++) {
    blocked[column] -= contended[column] = Math.min(contended[column], blocked[column]);
    blocked[column] -= io[column] = Math.min(io[column], blocked[column]);
    if (mpi[column] === 0) continue;
    // A rank spins in MPI, so that time comes out of all its states alike.
    for (const share of [running, ready, contended, io, blocked]) share[column] *= 1 - mpi[column];
    mpi[column] -= Math.min(waiting[column], mpi[column]);
  }
  return shares;
}

/** The rows that a point of a lane is in; undefined where there is none. */
export interface Spot {
  span?: number;
  wait?: number;
  sample?: number;
  /** Traced calls, innermost first. */
  calls?: number[];
}

export function spotAt(profile: Profile, thread: number, time: number): Spot {
  const spans = spansOf(profile);
  const waits = waitsOf(profile);
  const samples = samplesOf(profile);
  const span = rowsOfThread(spansByThread(profile), thread).find(
    (i) => spans.start[i] <= time && time < spans.start[i] + spans.length[i],
  );
  // Of the rows that share out one wait, the last has the waker.
  const wait = rowsOfThread(waitsByThread(profile), thread).findLast(
    (i) => waits.end[i] - waits.length[i] <= time && time < waits.end[i],
  );
  const sample = rowsOfThread(samplesByThread(profile), thread).find(
    (i) =>
      samples.counts[i] > 0 && samples.time[i] - samples.ns[i] <= time && time <= samples.time[i],
  );
  const { end, length } = callSpansOf(profile);
  const calls = [
    ...rowsOfThread(callSpansByThread(profile), thread).filter(
      (i) => end[i] - length[i] <= time && time < end[i],
    ),
  ];
  return { span, wait, sample, calls: calls.sort((a, b) => length[a] - length[b]) };
}

/** The graphs above the threads' lanes. A later analysis adds its own to TRACKS. */
import type { Measure } from "../analysis/measures";
import type { Scope } from "../analysis/scope";
import { cached } from "../data/cached";
import { rowsOfThread, samplesByThread, samplesOf, spansByThread, spansOf } from "../data/events";
import type { Profile } from "../data/profile";
import * as format from "../ui/format";
import type { Axis } from "./axis";
import { counterTracksOf } from "./counter-tracks";
import { EVENT_TRACK } from "./event-track";
import { HEAP_TRACKS } from "./heap-tracks";
import { MPI_TRACK } from "./mpi-lanes";

// Any finer, and the graph would be a comb of single context switches.
const PIXELS_PER_VALUE = 3;

export interface Curve {
  /** Evenly spread over the width. */
  values: Float32Array | Float64Array;
  /** The value at the bottom of the graph, if that is not 0. */
  least?: number;
  /** The value at the top of the graph. */
  most: number;
  /** In place of the track's. */
  title?: string;
}

export interface Track {
  title: string;
  colour: string;
  describe: (value: number) => string;
  isOffered?(profile: Profile): boolean;
  /** For the chosen threads, whatever the range. */
  trace(scope: Scope, axis: Axis, measure: Measure): Curve;
}

/** From the threads' states, which are exact. Samples stand in where those are only estimated. */
function addCpuUse(scope: Scope, axis: Axis, thread: number, values: Float32Array): void {
  const { profile } = scope;
  const spans = spansOf(profile);
  // Samples that were added up no longer tell when they were taken.
  if (!spans.caveat || profile.archive.value("samplesGrain")) {
    const { start, length, running } = spans;
    for (const i of rowsOfThread(spansByThread(profile), thread))
      axis.spread(values, start[i], start[i] + length[i], running[i]);
    return;
  }
  const { time, ns } = samplesOf(profile);
  for (const i of rowsOfThread(samplesByThread(profile), thread))
    axis.spread(values, time[i] - ns[i], time[i], ns[i]);
}

const cpuUse: Track = {
  title: "CPU use",
  colour: "running",
  describe: (cpus) => format.counted(Number(cpus.toFixed(2)), "CPU"),
  trace(scope, axis) {
    const values = new Float32Array(Math.max(Math.round(axis.width / PIXELS_PER_VALUE), 1));
    for (let thread = 1; thread < scope.threads.length; thread++)
      if (scope.threads[thread]) addCpuUse(scope, axis, thread, values);
    const { cpus } = scope.profile.summary;
    const peak = values.reduce((most, value) => Math.max(most, value), 0);
    // Estimates overlap a little, which must not stretch the scale past the machine's CPUs.
    return { values, most: Math.min(Math.max(Math.ceil(peak - 0.05), 1), cpus ?? Infinity) };
  },
};

const TRACKS = [cpuUse, MPI_TRACK, EVENT_TRACK, ...HEAP_TRACKS];

export const tracksOf = cached((profile: Profile) => [
  ...TRACKS.filter((track) => track.isOffered?.(profile) ?? true),
  ...counterTracksOf(profile),
]);

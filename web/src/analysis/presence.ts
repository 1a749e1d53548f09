/** When each thread was within some regions, by the rules of `--region`. */
import type { Profile } from "../data/profile";
import { regionsOf, regionSpansOf, regionStaysOf, regionsWithin } from "../data/regions";

/** For the time of a sample, or the start of a wait. */
export type Presence = (thread: number, time: number) => boolean;

type Interval = [start: number, end: number];

/** The ends of the intervals' union, in order. */
function edgesOf(intervals: Interval[]): number[] {
  const edges: number[] = [];
  for (const [start, end] of intervals.sort((a, b) => a[0] - b[0])) {
    const last = edges.length - 1;
    if (last >= 0 && start <= edges[last]) edges[last] = Math.max(edges[last], end);
    else edges.push(start, end);
  }
  return edges;
}

function covers(edges: number[] | undefined, time: number): boolean {
  if (!edges) return false;
  let [low, high] = [0, edges.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (edges[middle] <= time) low = middle + 1;
    else high = middle;
  }
  return low % 2 === 1;
}

/** A frame holds every thread of its process. */
export function presenceIn(profile: Profile, ids: number[]): Presence {
  const within = regionsWithin(profile, ids);
  const { threads } = profile;
  const [ofThreads, ofProcesses]: Interval[][][] = [[], []];
  const stays = regionStaysOf(profile);
  stays.start.forEach((start, i) => {
    if (within[stays.region[i]])
      (ofThreads[stays.thread[i]] ??= []).push([start, start + stays.length[i]]);
  });
  const [spans, regions] = [regionSpansOf(profile), regionsOf(profile)];
  spans.end.forEach((end, i) => {
    if (within[spans.region[i]] && regions[spans.region[i]].kind === "frame")
      (ofProcesses[threads[spans.thread[i]].processId] ??= []).push([end - spans.length[i], end]);
  });
  const [byThread, byProcess] = [ofThreads.map(edgesOf), ofProcesses.map(edgesOf)];
  return (thread, time) =>
    covers(byThread[thread], time) || covers(byProcess[threads[thread].processId], time);
}

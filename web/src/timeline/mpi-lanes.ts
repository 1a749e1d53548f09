/** A rank's calls and waits along its lanes, and the messages between them. */
import type { Scope } from "../analysis/scope";
import { cached } from "../data/cached";
import { rowsOfThread } from "../data/events";
import {
  isJob,
  lesserWaitsByThread,
  lesserWaitsOf,
  messagesOf,
  callsByThread,
  stepsOf,
  mpiWaitsByThread,
  mpiWaitsOf,
  type Rank,
  rankOfThread,
  ranksInOrder,
  slicesByRank,
  slicesOf,
} from "../data/mpi";
import type { Profile } from "../data/profile";
import * as format from "../ui/format";
import type { Axis } from "./axis";
import type { Lanes } from "./lanes";
import type { Track } from "./tracks";
import type { Arrows } from "./wake-ups";

// For each lane that sends. Any more would hide the lanes.
const PIXELS_PER_ARROW = 36;
/** Less of a slice than this is the rounding of its calls' times. */
const NOTICEABLE = 0.005;

/** The rows of calls by rank, and the thread that made the first. */
const callsByRank = cached((profile: Profile) => {
  const callers = new Map<Rank | undefined, { thread: number; rows: number[] }>();
  const steps = stepsOf(profile);
  steps.thread.forEach((thread, row) => {
    if (!steps.calls[row]) return;
    const rank = rankOfThread(profile, thread);
    if (!callers.get(rank)?.rows.push(row)) callers.set(rank, { thread, rows: [row] });
  });
  return callers;
});

/** The thread whose lane gets the rank's time in calls that the page does not have. */
export const callerOf = (profile: Profile, rank: Rank): number =>
  callsByRank(profile).get(rank)?.thread ?? rank.thread;

/** For each of a rank's slices, how much of the time between its known calls is MPI too. */
const unseenShares = cached((profile: Profile) =>
  cached((rank: Rank): Float64Array => {
    const [slices, calls] = [slicesOf(profile), stepsOf(profile)];
    const own = rowsOfThread(slicesByRank(profile), rank.id);
    const seen = new Float64Array(own.length);
    let last = 0;
    for (const i of callsByRank(profile).get(rank)?.rows ?? []) {
      const [start, end] = [calls.end[i] - calls.length[i], calls.end[i]];
      while (last < own.length - 1 && slices.end[own[last]] < end) last++;
      for (let at = last; slices.end[own[at]] > start; at--) {
        const from = Math.max(slices.end[own[at]] - slices.length[own[at]], start);
        const inside = Math.min(slices.end[own[at]], end) - from;
        if (inside > 0) seen[at] += inside * (1 - calls.gap[i] / calls.length[i]);
      }
    }
    return seen.map((ns, at) => {
      const [unseen, length] = [slices.mpi[own[at]] - ns, slices.length[own[at]]];
      return unseen > NOTICEABLE * length ? unseen / (length - ns) : 0;
    });
  }),
);

function* unseenSlices(profile: Profile, thread: number): Generator<number[]> {
  const rank = rankOfThread(profile, thread);
  if (!rank || callerOf(profile, rank) !== thread) return;
  const { end, length } = slicesOf(profile);
  const shares = unseenShares(profile)(rank);
  for (const [at, i] of rowsOfThread(slicesByRank(profile), rank.id).entries())
    if (shares[at]) yield [end[i] - length[i], end[i], shares[at]];
}

/** Waits that the page has only as sums take their share of the time in MPI thereabouts. */
function addLesserWaits(
  profile: Profile,
  thread: number,
  axis: Axis,
  [inMpi, waiting]: Float32Array[],
): void {
  const rank = rankOfThread(profile, thread);
  const rows = rowsOfThread(lesserWaitsByThread(profile), thread);
  if (!rank || rows.length === 0) return;
  const [waits, slices] = [lesserWaitsOf(profile), slicesOf(profile)];
  const [lesser, around] = [0, 1].map(() => new Float32Array(inMpi.length));
  for (const i of rows) {
    // With the usual gap before its first wait, so that no seam shows between two sums.
    const gap = waits.waits[i] > 1 ? (waits.length[i] - waits.ns[i]) / (waits.waits[i] - 1) : 0;
    axis.spread(lesser, waits.end[i] - waits.length[i] - gap, waits.end[i], waits.ns[i]);
  }
  for (const i of rowsOfThread(slicesByRank(profile), rank.id))
    axis.spread(around, slices.end[i] - slices.length[i], slices.end[i], slices.mpi[i]);
  lesser.forEach((share, x) => {
    if (share) waiting[x] += (inMpi[x] * share) / Math.max(around[x], share);
  });
}

/** The part of each of `count` columns that is in MPI; and of that, waiting for another rank. */
export function mpiShares(
  profile: Profile,
  threads: number[],
  axis: Axis,
  count: number,
): [inMpi: Float32Array, waiting: Float32Array] {
  const [inMpi, waiting, unseen] = [0, 1, 2].map(() => new Float32Array(count));
  for (const thread of isJob(profile) ? threads : []) {
    const [calls, waits] = [stepsOf(profile), mpiWaitsOf(profile)];
    for (const i of rowsOfThread(callsByThread(profile), thread))
      axis.spread(
        inMpi,
        calls.end[i] - calls.length[i],
        calls.end[i],
        calls.length[i] - calls.gap[i],
      );
    for (const i of rowsOfThread(mpiWaitsByThread(profile), thread))
      axis.spread(waiting, waits.end[i] - waits.length[i], waits.end[i], waits.length[i]);
    for (const [start, end, share] of unseenSlices(profile, thread))
      axis.spread(unseen, start, end, share * (end - start));
  }
  for (let x = 0; x < count; x++)
    inMpi[x] = Math.min(Math.max(inMpi[x] + (1 - inMpi[x]) * unseen[x], waiting[x]), 1);
  for (const thread of isJob(profile) ? threads : [])
    addLesserWaits(profile, thread, axis, [inMpi, waiting]);
  return [inMpi, waiting.map((share, x) => Math.min(share, inMpi[x]))];
}

export interface MpiSpot {
  call?: number;
  wait?: number;
  /** Where there is no call: the share of the time thereabouts in calls that the page lacks. */
  unseen?: number;
}

export function mpiSpotAt(profile: Profile, thread: number, time: number): MpiSpot {
  if (!isJob(profile)) return {};
  const holds =
    ({ end, length }: Record<"end" | "length", Float64Array>) =>
    (i: number): boolean =>
      end[i] - length[i] <= time && time < end[i];
  const call = rowsOfThread(callsByThread(profile), thread).find(holds(stepsOf(profile)));
  const wait = rowsOfThread(mpiWaitsByThread(profile), thread).find(holds(mpiWaitsOf(profile)));
  if (call !== undefined) return { call, wait };
  const slices = [...unseenSlices(profile, thread)];
  return { wait, unseen: slices.find(([start, end]) => start <= time && time < end)?.[2] };
}

/** Those with an end in a chosen thread, and an end in the lanes in sight. Where they crowd, the one
 * that was waited for longest stands for all, or else the slowest. */
export function chooseMessages(
  scope: Scope,
  axis: Axis,
  { laneOf }: Lanes,
  [firstLane, lastLane]: number[],
): Arrows {
  const { rows, from, to, end, length, awaited } = messagesOf(scope.profile);
  const isInSight = (thread: number): boolean =>
    laneOf[thread] >= firstLane && laneOf[thread] <= lastLane;
  const slots = Math.ceil(axis.width / PIXELS_PER_ARROW) + 1;
  const all: number[] = [];
  const bestInSlot = new Map<number, number>();
  for (let i = 0; i < rows; i++) {
    if (!axis.shows(end[i] - length[i], end[i])) continue;
    if (!isInSight(from[i]) && !isInSight(to[i])) continue;
    if (laneOf[from[i]] < 0 || laneOf[to[i]] < 0) continue;
    if (!scope.threads[from[i]] && !scope.threads[to[i]]) continue;
    all.push(i);
    const lane = laneOf[isInSight(to[i]) ? to[i] : from[i]];
    const slot = lane * slots + Math.min(Math.floor(axis.x(end[i]) / PIXELS_PER_ARROW), slots - 1);
    const rival = bestInSlot.get(slot);
    if (rival === undefined || (awaited[i] - awaited[rival] || length[i] - length[rival]) > 0)
      bestInSlot.set(slot, i);
  }
  return { shown: all.length <= 2 * slots ? all : [...bestInSlot.values()], inWindow: all.length };
}

export const MPI_TRACK: Track = {
  title: "In MPI",
  colour: "mpi",
  describe: (ranks) => format.counted(Number(ranks.toFixed(ranks < 100 ? 1 : 0)), "rank"),
  isOffered: isJob,
  trace({ profile, ranks }, axis) {
    const values = new Float32Array(Math.max(Math.round(axis.width / 3), 1));
    const { rows, rank, end, length, mpi } = slicesOf(profile);
    for (let i = 0; i < rows; i++)
      if (ranks[rank[i]]) axis.spread(values, end[i] - length[i], end[i], mpi[i]);
    return { values, most: ranksInOrder(profile).filter(({ id }) => ranks[id]).length || 1 };
  },
};

/** Which lanes there are, from top to bottom. */
import type { Scope } from "../analysis/scope";
import { cached } from "../data/cached";
import { endOf, samplesOf, totalsOf } from "../data/events";
import {
  isJob,
  lesserCallsOf,
  stackOwnersOf,
  stepsOf,
  rankOfThread,
  ranksInOrder,
} from "../data/mpi";
import { identityOf, processIdentityOf, type Profile } from "../data/profile";
import { keepsRank } from "../mpi/rank-list";
import { Lanes } from "./lanes";
import { callerOf } from "./mpi-lanes";

/** Of the elapsed time. Launchers, and the threads that MPI starts, have less CPU time. */
const IDLE_SHARE = 0.02;

/** Each process's together, in the order in which they began; but ranks first, in their own. A
 * thread that calls exec goes on as another, in the same lane. */
const lanesInOrder = cached((profile: Profile): number[][] => {
  const byProcess = new Map<number, Map<number, number[]>>();
  for (const { thread } of ranksInOrder(profile))
    byProcess.set(processIdentityOf(profile, thread), new Map());
  for (let id = 1; id < profile.threads.length; id++) {
    const [pid, tid] = [processIdentityOf(profile, id), identityOf(profile, id)];
    const lanes = byProcess.get(pid) ?? new Map<number, number[]>();
    byProcess.set(pid, lanes.set(tid, [...(lanes.get(tid) ?? []), id]));
  }
  return [...byProcess.values()].flatMap((lanes) => [...lanes.values()]);
});

/** A rank that spins in MPI is not busy. */
function workByThread(profile: Profile): Float64Array {
  if (!isJob(profile)) return totalsOf(profile).byThread.ns;
  const { thread, stack, ns } = samplesOf(profile);
  const { isMpi } = stackOwnersOf(profile);
  const byThread = new Float64Array(profile.threads.length);
  for (let i = 0; i < thread.length; i++) if (!isMpi[stack[i]]) byThread[thread[i]] += ns[i];
  return byThread;
}

function sumByLane(profile: Profile, byThread: Float64Array): Map<number[], number> {
  const cpuOf = (lane: number[]): number => lane.reduce((sum, id) => sum + byThread[id], 0);
  return new Map(lanesInOrder(profile).map((lane) => [lane, cpuOf(lane)]));
}

/** In the whole run, so that no filter moves a lane. */
const workOfLanes = cached((profile: Profile) => sumByLane(profile, workByThread(profile)));

/** In an MPI job, those that neither call MPI nor do much else. */
export const idleLanes = cached((profile: Profile): Set<number[]> => {
  if (!isJob(profile)) return new Set();
  const isCaller = new Uint8Array(profile.threads.length);
  for (const { thread } of [stepsOf(profile), lesserCallsOf(profile)])
    for (let i = 0; i < thread.length; i++) isCaller[thread[i]] = 1;
  for (const rank of ranksInOrder(profile)) isCaller[callerOf(profile, rank)] = 1;
  const isIdle = ([lane, ns]: [number[], number]): boolean =>
    ns < IDLE_SHARE * endOf(profile) && !lane.some((id) => isCaller[id]);
  const cpuOfLanes = sumByLane(profile, totalsOf(profile).byThread.ns);
  return new Set([...cpuOfLanes].filter(isIdle).map(([lane]) => lane));
});

export interface Wishes {
  isBusiestFirst: boolean;
  showsIdle: boolean;
  /** Threads that get a lane even if they are idle. */
  needed: number[];
}

/** The ranks that the filter keeps come first, since there may be thousands between them. */
export function arrangeLanes({ profile, filter }: Scope, wishes: Wishes): Lanes {
  const needed = new Set(wishes.needed);
  const lanes = lanesInOrder(profile).filter(
    (lane) =>
      wishes.showsIdle || !idleLanes(profile).has(lane) || lane.some((id) => needed.has(id)),
  );
  const sortBy = (weight: (lane: number[]) => number): unknown =>
    lanes.sort((a, b) => weight(b) - weight(a));
  if (wishes.isBusiestFirst) sortBy((lane) => workOfLanes(profile).get(lane) ?? 0);
  if (filter.ranks.length > 0)
    sortBy((lane) => {
      const rank = rankOfThread(profile, lane[lane.length - 1]);
      return Number(rank !== undefined && keepsRank(filter.ranks, rank.number));
    });
  return new Lanes(profile, lanes);
}

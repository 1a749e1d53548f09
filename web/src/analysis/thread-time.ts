/** How the threads' lives divide into running, ready and blocked. */
import { cached } from "../data/cached";
import { rowsOfThread, spansByThread, spansOf } from "../data/events";
import { cpuByThread } from "./samples";
import type { Scope } from "./scope";

export interface ThreadTime {
  id: number;
  cpuNs: number;
  /** The same from context switches, which is exact in a short range too. */
  runningNs?: number;
  /** Null where the result does not say, or the filters keep only some of the thread's stacks. */
  readyNs: number | null;
  blockedNs: number | null;
}

type OffCpu = Pick<ThreadTime, "runningNs" | "readyNs" | "blockedNs">;
const UNKNOWN: OffCpu = { readyNs: null, blockedNs: null };

function overWholeLife(scope: Scope, id: number, cpuNs: number): OffCpu {
  const { readyNs, blockedNs, lifetimeNs } = scope.profile.threads[id];
  if (blockedNs === null || lifetimeNs === null) return { readyNs, blockedNs };
  // The rest of its life, since CPU time may have been corrected after the thread was stored.
  return { readyNs, blockedNs: Math.max(lifetimeNs - cpuNs - (readyNs ?? 0), 0) };
}

function withinRange(scope: Scope, id: number): OffCpu {
  const spans = spansOf(scope.profile);
  if (spans.caveat) return UNKNOWN;
  let [runningNs, readyNs, blockedNs] = [0, 0, 0];
  for (const i of rowsOfThread(spansByThread(scope.profile), id)) {
    const end = spans.start[i] + spans.length[i];
    runningNs += scope.clip(spans.start[i], end, spans.running[i]);
    readyNs += scope.clip(spans.start[i], end, spans.ready[i]);
    blockedNs += scope.clip(spans.start[i], end, spans.blocked[i]);
  }
  return { runningNs, readyNs, blockedNs };
}

export const threadTimes = cached((scope: Scope): ThreadTime[] => {
  const byThread = cpuByThread(scope);
  const isPart = scope.filtersCode || scope.filtersRegions;
  const rows = scope.profile.threads.flatMap(({ startNs, lifetimeNs }, id) => {
    const cpuNs = byThread[id];
    const lives = !isPart && scope.touches(startNs, startNs + (lifetimeNs ?? Infinity));
    if (!id || !scope.threads[id] || !(lives || cpuNs)) return [];
    if (isPart) return [{ id, cpuNs, ...UNKNOWN }];
    const offCpu = scope.hasRange ? withinRange(scope, id) : overWholeLife(scope, id, cpuNs);
    return [{ id, cpuNs, ...offCpu }];
  });
  return rows.sort((a, b) => b.cpuNs - a.cpuNs);
});

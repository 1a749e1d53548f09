/** Which wake-ups get an arrow. */
import { sitesOf, waitsOf } from "../data/events";
import type { Scope } from "../analysis/scope";
import type { Axis } from "./axis";

// Any more would hide the lanes.
const PIXELS_PER_ARROW = 18;

export interface Arrows {
  /** Rows of waits, whose waker ended them; or of messages. */
  shown: number[];
  inWindow: number;
}

/** Those of the chosen threads, at either end. Where they crowd, the longest wait's stands for all. */
export function chooseWakeUps(scope: Scope, axis: Axis): Arrows {
  const { rows, site, end, length, waker } = waitsOf(scope.profile);
  const { thread } = sitesOf(scope.profile);
  const slots = Math.floor(axis.width / PIXELS_PER_ARROW);
  const all: number[] = [];
  const longestInSlot = new Map<number, number>();
  let inWindow = 0;
  for (let i = 0; i < rows; i++) {
    if (!waker[i] || end[i] < axis.from || end[i] > axis.to) continue;
    if (!scope.threads[waker[i]] && !scope.threads[thread[site[i]]]) continue;
    if (inWindow++ < slots) all.push(i);
    const slot = Math.floor(axis.x(end[i]) / PIXELS_PER_ARROW);
    const rival = longestInSlot.get(slot);
    if (rival === undefined || length[i] > length[rival]) longestInSlot.set(slot, i);
  }
  return { shown: inWindow <= slots ? all : [...longestInSlot.values()], inWindow };
}

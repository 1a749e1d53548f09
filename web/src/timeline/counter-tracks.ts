/** The program's own counters, each summed over the chosen threads' processes. */
import type { Profile } from "../data/profile";
import { counterValuesOf, regionsOf } from "../data/regions";
import * as format from "../ui/format";
import type { Track } from "./tracks";

/** More would leave no room for the lanes. */
const MOST_TRACKS = 3;

/** Each value is the most within its part of the width, or NaN before the counter was first set. */
function counterTrack(id: number, title: string): Track {
  return {
    title,
    colour: "mark",
    describe: (value) => (Number.isNaN(value) ? "not set" : format.number(value)),
    trace(scope, axis) {
      const { order, time, thread, region, value } = counterValuesOf(scope.profile);
      const values = new Float64Array(Math.max(Math.round(axis.width), 1));
      const byProcess = new Map<number, number>();
      let [at, sum] = [0, NaN];
      const advanceTo = (end: number): number => {
        let most = NaN;
        for (; at < order.length && time[order[at]] <= end; at++) {
          const row = order[at];
          const process = scope.profile.threads[thread[row]].processId;
          if (region[row] !== id || !scope.admitsProcess(process)) continue;
          sum = (sum || 0) - (byProcess.get(process) ?? 0) + value[row];
          byProcess.set(process, value[row]);
          if (!(most >= sum)) most = sum;
        }
        return Number.isNaN(most) ? sum : most;
      };
      advanceTo(axis.from - 1);
      for (let x = 0; x < values.length; x++) values[x] = advanceTo(axis.timeAt(x + 1));
      const known = values.filter((each) => !Number.isNaN(each));
      return { values, least: Math.min(0, ...known), most: Math.max(0, ...known) };
    },
  };
}

export const counterTracksOf = (profile: Profile): Track[] =>
  regionsOf(profile)
    .flatMap(({ kind, name }, id) => (kind === "counter" ? [counterTrack(id, name)] : []))
    .slice(0, MOST_TRACKS);

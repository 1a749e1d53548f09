/** How much memory the chosen threads' processes held. */
import { heapLevelsOf } from "../analysis/heap";
import * as format from "../ui/format";
import type { Track } from "./tracks";

/** Each value is the most that was held within its part of the width, so no peak is lost. */
function levelTrack(level: "heap" | "resident", title: string): Track {
  return {
    title,
    colour: level,
    describe: format.bytes,
    isOffered: (profile) => heapLevelsOf(profile)[level].some((bytes) => bytes > 0),
    trace(scope, axis) {
      const levels = heapLevelsOf(scope.profile);
      const values = new Float32Array(Math.max(Math.round(axis.width), 1));
      const byProcess = new Map<number, number>();
      let [row, sum] = [0, 0];
      const advanceTo = (time: number): number => {
        let most = sum;
        for (; row < levels.rows && levels.time[row] <= time; row++) {
          const process = levels.process[row];
          if (!scope.admitsProcess(process) || levels[level][row] < 0) continue;
          sum += levels[level][row] - (byProcess.get(process) ?? 0);
          byProcess.set(process, levels[level][row]);
          most = Math.max(most, sum);
        }
        return most;
      };
      advanceTo(axis.from);
      for (let x = 0; x < values.length; x++) values[x] = advanceTo(axis.timeAt(x + 1));
      return { values, most: values.reduce((most, value) => Math.max(most, value), 1) };
    },
  };
}

export const HEAP_TRACKS = [levelTrack("heap", "Heap"), levelTrack("resident", "Resident")];

/** Self and total time by function, line, or anything else that a frame belongs to. */
import { cached } from "../data/cached";
import type { Place, Profile } from "../data/profile";
import type { Selection } from "./selection";

export interface Tally {
  /** Where the innermost frame has the key. */
  self: Float64Array;
  /** Where any frame has it; recursion counts once. */
  total: Float64Array;
}

/** `keyOf` gets a frame, the one outside it, which is 0 at a root, and its stack. */
export function tallyBy(
  { profile, byStack, underStack }: Selection,
  keyCount: number,
  keyOf: (frame: number, caller: number, stack: number) => number,
): Tally {
  const { parent, location, rows } = profile.stacks;
  const { first, last } = profile.locations;
  const ends = subtreeEnds(profile);
  const self = new Float64Array(keyCount);
  const total = new Float64Array(keyCount);
  // Stacks come depth first, so a key that was counted is on the path until that subtree ends.
  const countedUntil = new Uint32Array(keyCount);
  for (let id = 1; id < rows;) {
    if (underStack[id] === 0) {
      id = ends[id];
      continue;
    }
    let key = 0;
    let caller = last[location[parent[id]]];
    for (let frame = first[location[id]]; frame <= last[location[id]]; caller = frame++) {
      key = keyOf(frame, caller, id);
      if (countedUntil[key] > id) continue;
      countedUntil[key] = ends[id];
      total[key] += underStack[id];
    }
    self[key] += byStack[id++];
  }
  return { self, total };
}

/** By stack, the first one after it that is not among its descendants. */
export const subtreeEnds = cached(({ stacks }: Profile) => {
  const ends = new Uint32Array(stacks.rows);
  for (let id = stacks.rows - 1; id > 0; id--) {
    ends[id] ||= id + 1;
    ends[stacks.parent[id]] ||= ends[id];
  }
  return ends;
});

export const tallyFunctions = cached((selection: Selection) => {
  const { frames, functions } = selection.profile;
  return tallyBy(selection, functions.rows, (frame) => frames.fn[frame]);
});

export interface FunctionTime {
  fn: number;
  self: number;
  total: number;
}

export function heaviestFirst<Row extends { self: number; total: number }>(rows: Row[]): Row[] {
  return rows.sort((a, b) => b.self - a.self || b.total - a.total);
}

function functionsIn({ self, total }: Tally): FunctionTime[] {
  const rows = [];
  for (let fn = 1; fn < total.length; fn++)
    if (total[fn] > 0) rows.push({ fn, self: self[fn], total: total[fn] });
  return rows;
}

export const hotFunctions = cached((selection: Selection) =>
  heaviestFirst(
    functionsIn(tallyFunctions(selection)).filter(({ fn }) => selection.scope.admitsFunction(fn)),
  ),
);

/** The time of `fn` by who called it, or the time of its callees. */
export function neighboursOf(
  selection: Selection,
  fn: number,
  side: "callers" | "callees",
): FunctionTime[] {
  const { frames, functions } = selection.profile;
  const tally = tallyBy(
    selection,
    functions.rows,
    side === "callers"
      ? (frame, caller) => (frames.fn[frame] === fn ? frames.fn[caller] : 0)
      : (frame, caller) => (frames.fn[caller] === fn ? frames.fn[frame] : 0),
  );
  return functionsIn(tally).sort((a, b) => b.total - a.total || b.self - a.self);
}

/** By frame, the first frame at the same line of the same function; 0 for one without a line. */
const lineKeys = cached(({ frames }: Profile) => {
  const firstAt = new Map<string, number>();
  return frames.line.map((line, frame) => {
    if (!line || !frames.file[frame]) return 0;
    const place = `${frames.fn[frame]} ${frames.file[frame]} ${line}`;
    if (!firstAt.has(place)) firstAt.set(place, frame);
    return firstAt.get(place) ?? 0;
  });
});

export interface LineTime extends Place, FunctionTime {
  key: number;
}

export const hotLines = cached((selection: Selection): LineTime[] => {
  const { profile, scope } = selection;
  const { fn, file, line } = profile.frames;
  const keys = lineKeys(profile);
  const { self, total } = tallyBy(selection, keys.length, (frame) => keys[frame]);
  const rows = [];
  for (let key = 1; key < keys.length; key++)
    if (total[key] > 0 && scope.admitsFunction(fn[key]))
      rows.push({
        key,
        fn: fn[key],
        file: file[key],
        line: line[key],
        self: self[key],
        total: total[key],
      });
  return heaviestFirst(rows);
});

/** Where to look first in a function: its hottest line, or failing that its definition. */
export function hottestPlaceIn(selection: Selection, fn: number): Place {
  return hotLines(selection).find((line) => line.fn === fn) ?? selection.profile.definitionOf(fn);
}

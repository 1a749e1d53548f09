/** The heaviest functions, and the calls between them. */
import { cached } from "../data/cached";
import type { Selection } from "../analysis/selection";
import { tallyBy, tallyFunctions } from "../analysis/tally";
import { arcsOf } from "../data/calls";

const MOST_FUNCTIONS = 40;
const LEAST_FUNCTION_SHARE = 0.005;
const LEAST_ARC_SHARE = 0.002;

/** Between indexes of `functions`. */
export interface Arc {
  from: number;
  to: number;
  amount: number;
  calls: number | undefined;
  /** It goes by way of functions that are left out. */
  isIndirect: boolean;
}

export interface HeavyCalls {
  functions: number[];
  arcs: Arc[];
  leftOut: number;
}

export const heavyCalls = cached((selection: Selection): HeavyCalls => {
  const { profile } = selection;
  const { self, total } = tallyFunctions(selection);
  const present = [...total.keys()].filter((fn) => fn > 0 && total[fn] > 0);
  // Self time counts twice over, or long chains of mere callers would take every place.
  const worth = (fn: number): number => Math.sqrt(total[fn] * (self[fn] + total[fn] / 50));
  const functions = present
    .filter((fn) => total[fn] >= LEAST_FUNCTION_SHARE * selection.amount)
    .sort((a, b) => worth(b) - worth(a))
    .slice(0, MOST_FUNCTIONS);
  // From 1, so that 0 can be none.
  const places = new Uint8Array(total.length);
  functions.forEach((fn, i) => (places[fn] = i + 1));
  const size = functions.length + 1;

  const { stacks, locations, frames } = profile;
  const placeAtEnd = new Uint8Array(stacks.rows);
  const innermostIn = (first: number, end: number, otherwise: number): number => {
    for (let frame = end - 1; frame >= first; frame--)
      if (places[frames.fn[frame]]) return places[frames.fn[frame]];
    return otherwise;
  };
  for (let id = 1; id < stacks.rows; id++)
    placeAtEnd[id] = innermostIn(
      locations.first[stacks.location[id]],
      locations.last[stacks.location[id]] + 1,
      placeAtEnd[stacks.parent[id]],
    );
  const isDirect = new Uint8Array(size * size);
  const amounts = tallyBy(selection, size * size, (frame, caller, stack) => {
    const to = places[frames.fn[frame]];
    const from =
      to &&
      innermostIn(locations.first[stacks.location[stack]], frame, placeAtEnd[stacks.parent[stack]]);
    if (places[frames.fn[caller]]) isDirect[from * size + to] = 1;
    return from && from * size + to;
  }).total;

  const counts = new Map<number, number>();
  const { caller, callee, calls } = arcsOf(profile);
  calls.forEach((count, i) => counts.set(places[caller[i]] * size + places[callee[i]], count));
  const heaviestInto = new Float64Array(size);
  amounts.forEach((amount, key) => {
    if (key >= size && key % (size + 1))
      heaviestInto[key % size] = Math.max(heaviestInto[key % size], amount);
  });
  const arcs = [...amounts.keys()]
    .filter((key) => key >= size && amounts[key] > 0)
    .filter(
      (key) =>
        amounts[key] >=
        Math.min(LEAST_ARC_SHARE * selection.amount, heaviestInto[key % size] || Infinity),
    )
    .map((key) => ({
      from: Math.floor(key / size) - 1,
      to: (key % size) - 1,
      amount: amounts[key],
      calls: counts.get(key),
      isIndirect: !isDirect[key],
    }));
  return { functions, arcs, leftOut: present.length - functions.length };
});

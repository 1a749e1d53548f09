/** Amounts by the kind of instruction that they are blamed on. This needs no listing. */
import { cached } from "../data/cached";
import { KINDS, WIDTHS } from "../data/machine-code";
import type { Profile } from "../data/profile";
import type { Selection } from "./selection";

export interface Mix {
  self: number;
  /** In the order of KINDS. What is left of `self` has no stored code. */
  byKind: number[];
  /** Of the floating-point work, in the order of WIDTHS. */
  byWidth: number[];
}

export const noMix = (): Mix => ({
  self: 0,
  byKind: KINDS.map(() => 0),
  byWidth: WIDTHS.map(() => 0),
});

export const classedPart = (mix: Mix): number => mix.byKind.reduce((sum, part) => sum + part);

const blamedKinds = cached(({ archive, locations }: Profile) => {
  const table = archive.table("blamedKinds", [
    "location",
    "kind",
    "width",
    "loop",
    "lateLoop",
    "lateKind",
    "lateWidth",
  ]);
  const rowOf = new Int32Array(locations.rows).fill(-1);
  table.location.forEach((location, row) => (rowOf[location] = row));
  return { ...table, rowOf };
});

/** Stacks far outnumber locations, so they are gone through once for all the mixes. */
const selfByLocation = cached(({ profile, byStack }: Selection) => {
  const { location } = profile.stacks;
  const amounts = new Float64Array(profile.locations.rows);
  for (let stack = 1; stack < byStack.length; stack++) amounts[location[stack]] += byStack[stack];
  return amounts;
});

/** `keyOf` gets a location, and the innermost loop that it is blamed on. */
function mixBy(
  selection: Selection,
  keyOf: (location: number, loop: number) => number,
): Map<number, Mix> {
  const { profile, measure } = selection;
  const { rowOf, kind, width, loop, lateKind, lateWidth, lateLoop } = blamedKinds(profile);
  const [kinds, widths, loops] = measure.skids
    ? [lateKind, lateWidth, lateLoop]
    : [kind, width, loop];
  const mixes = new Map<number, Mix>();
  for (const [location, amount] of selfByLocation(selection).entries()) {
    if (amount === 0) continue;
    const row = rowOf[location];
    const key = keyOf(location, row < 0 ? 0 : loops[row]);
    const mix = mixes.get(key) ?? noMix();
    mixes.set(key, mix);
    mix.self += amount;
    if (row < 0) continue;
    mix.byKind[kinds[row]] += amount;
    mix.byWidth[widths[row]] += amount;
  }
  return mixes;
}

export const wholeMix = cached(
  (selection: Selection) => mixBy(selection, () => 0).get(0) ?? noMix(),
);

export const mixByFunction = cached((selection: Selection) => {
  const { frames, locations } = selection.profile;
  return mixBy(selection, (location) => frames.fn[locations.last[location]]);
});

/** Of each loop's self. Loop 0 has all that is in none. */
export const mixByLoop = cached((selection: Selection) => mixBy(selection, (_, loop) => loop));

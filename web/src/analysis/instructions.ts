/** The amounts of instructions, and of the lines and loops that they make up. */
import { cached } from "../data/cached";
import type { MachineCode } from "../data/machine-code";
import type { Selection } from "./selection";
import { subtreeEnds, type Tally, tallyFunctions } from "./tally";

/** Which instruction the samples go to: the one that is blamed, or the one that they landed on. */
export type Reading = "blamed" | "sampled";

export function landsLate({ measure }: Selection, reading: Reading): boolean {
  return reading === "blamed" && measure.skids === true;
}

/** `keysOf` gets an instruction, and gives the keys whose total it counts for. The first has it as
 * its self, too. Key 0 is for what is of no interest. */
export function tallyCode(
  selection: Selection,
  code: MachineCode,
  reading: Reading,
  keyCount: number,
  keysOf: (at: number) => number[],
): Tally {
  const { profile, byStack, underStack } = selection;
  const { location, rows } = profile.stacks;
  const { exact, late, caller } = code.blames;
  const leaves = landsLate(selection, reading) ? late : exact;
  const ends = subtreeEnds(profile);
  const [self, total] = [new Float64Array(keyCount), new Float64Array(keyCount)];
  // Stacks come depth first, so a key that was counted is on the path until that subtree ends.
  const countedUntil = new Uint32Array(keyCount);
  const count = (keys: number[], id: number, amount: number, until: number): void => {
    for (const key of new Set(keys)) {
      if (countedUntil[key] > id) continue;
      countedUntil[key] = until;
      total[key] += amount;
    }
  };
  for (let id = 1; id < rows; id = underStack[id] > 0 ? id + 1 : ends[id]) {
    if (!exact[location[id]]) continue;
    if (byStack[id] > 0) {
      const keys = keysOf(leaves[location[id]]);
      self[keys[0] ?? 0] += byStack[id];
      count(keys, id, byStack[id], id);
    }
    if (underStack[id] > byStack[id])
      count(keysOf(caller[location[id]]), id, underStack[id] - byStack[id], ends[id]);
  }
  return { self, total };
}

const talliesOf = cached<Selection, Map<Reading, Tally>>(() => new Map());

export function tallyInstructions(
  selection: Selection,
  code: MachineCode,
  reading: Reading,
): Tally {
  const known = talliesOf(selection);
  const tally =
    known.get(reading) ?? tallyCode(selection, code, reading, code.instructions.rows, (at) => [at]);
  known.set(reading, tally);
  return tally;
}

/** As tallyFunctions, but a sample that is moved back may move to or from an inlined function. */
export function tallyFunctionsAsRead(
  selection: Selection,
  code: MachineCode,
  reading: Reading,
): Tally {
  const all = tallyFunctions(selection);
  if (!landsLate(selection, reading)) return all;
  const [before, after] = (["sampled", reading] as const).map((each) =>
    tallyCode(selection, code, each, all.self.length, (at) =>
      code.placesOf(at).map(({ fn }) => fn),
    ),
  );
  const moved = (which: keyof Tally): Float64Array =>
    all[which].map((amount, fn) => Math.max(amount + after[which][fn] - before[which][fn], 0));
  return { self: moved("self"), total: moved("total") };
}

/** A loop's total has its inner loops and its calls; its self has neither. */
export function tallyLoops(selection: Selection, code: MachineCode, reading: Reading): Tally {
  return tallyCode(selection, code, reading, code.loops.rows, (at) => code.loopsAround(at));
}

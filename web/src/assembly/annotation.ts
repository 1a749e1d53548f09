/** One function's instructions and lines, weighed by a selection. */
import { eventsBeside } from "../analysis/events";
import {
  landsLate,
  type Reading,
  tallyCode,
  tallyInstructions,
  tallyLoops,
} from "../analysis/instructions";
import type { Selection } from "../analysis/selection";
import type { Tally } from "../analysis/tally";
import type { MachineCode, Routine } from "../data/machine-code";
import type { Place } from "../data/profile";
import { SELF_HINT } from "../ui/columns";
import type { LineFigures } from "../ui/Listing";
import { eventMargin, type Margin, measuredMargins } from "../ui/Margins";
import { type Jumps, layJumps } from "./jumps";
import { type Outline, outlineOf, partsOf } from "./outline";

/** Where a function's own code has less of its total than this, its calls are what is hot. */
const LEAST_OWN_SHARE = 0.1;

/** Totals get their room if they add this much to the selves. */
const NOTABLE_SHARE = 0.05;

const ESTIMATED = {
  heading: "Self ≈",
  hint: `${SELF_HINT}. An estimate: a sample lands after the instruction that took the time, and is moved back`,
};

export const sumOver = (amounts: Float64Array, keys: Iterable<number>): number =>
  [...keys].reduce((sum, key) => sum + amounts[key], 0);

export class Annotation {
  readonly tally: Tally;
  readonly loopTally: Tally;
  readonly outline: Outline;
  readonly jumps: Jumps;
  /** By instruction, what makes it hot. */
  readonly heat: Float64Array;
  /** The function's instructions that have any, hottest first. */
  readonly hottest: number[];
  /** By routine, the self of the function's part of it. */
  readonly amounts = new Map<Routine, number>();
  private readonly byLine = new Map<string, number[]>();

  constructor(
    readonly selection: Selection,
    readonly code: MachineCode,
    readonly reading: Reading,
    readonly fn: number,
  ) {
    const { self, total } = (this.tally = tallyInstructions(selection, code, reading));
    this.loopTally = tallyLoops(selection, code, reading);
    this.outline = outlineOf(code, fn, this.partsToShow());
    this.jumps = layJumps(code, this.outline);
    const { own } = this.outline;
    const heat = sumOver(self, own) >= LEAST_OWN_SHARE * sumOver(total, own) ? self : total;
    this.heat = heat;
    this.hottest = [...own].filter((at) => heat[at] > 0).sort((a, b) => heat[b] - heat[a]);
    for (const at of own)
      for (const { file, line } of this.placesOf(at)) {
        const known = this.byLine.get(`${file}:${line}`);
        if (known) known.push(at);
        else this.byLine.set(`${file}:${line}`, [at]);
      }
  }

  /** All its own routines, and those places where it is inlined that have an amount. */
  private partsToShow(): [Routine, number[]][] {
    const parts = [...partsOf(this.code, this.fn)];
    for (const [routine, part] of parts) this.amounts.set(routine, sumOver(this.tally.self, part));
    const weighty = parts.filter(
      ([routine, part]) => routine.fn === this.fn || sumOver(this.tally.total, part) > 0,
    );
    const amountOf = ([routine]: [Routine, unknown]): number => this.amounts.get(routine) ?? 0;
    return (weighty.length ? weighty : parts).sort((a, b) => amountOf(b) - amountOf(a));
  }

  get isEstimate(): boolean {
    return landsLate(this.selection, this.reading);
  }

  /** An instruction's places from its own out to the function's. None if it is only a host's. */
  placesOf(at: number): Place[] {
    const places = this.code.placesOf(at);
    if (this.code.routineOf(at).fn === this.fn) return places;
    return places.slice(0, places.findLastIndex(({ fn }) => fn === this.fn) + 1);
  }

  /** The function's instructions that come from this line, or were inlined at it. */
  instructionsAt({ file, line }: Place): number[] {
    return this.byLine.get(`${file}:${line}`) ?? [];
  }

  /** Only those that have something to say: room is short. */
  private margins(
    tallyOf: (each: Selection) => Tally,
    keys: number[],
    withEvents: boolean,
  ): Margin[] {
    const tally = tallyOf(this.selection);
    const [total, self] = measuredMargins(
      this.selection,
      tally,
      keys,
      this.isEstimate ? ESTIMATED : undefined,
    );
    const events = withEvents ? eventsBeside(this.selection) : [];
    const addsToSelf = sumOver(tally.total, keys) > (1 + NOTABLE_SHARE) * sumOver(tally.self, keys);
    return [
      ...(addsToSelf ? [total] : []),
      self,
      ...events
        .map((event) => eventMargin(event, tallyOf(event), keys))
        .filter(({ most }) => most > 0),
    ];
  }

  instructionMargins(): Margin[] {
    const tallyOf = (each: Selection): Tally => tallyInstructions(each, this.code, this.reading);
    return this.margins(tallyOf, [...this.outline.own], true);
  }

  lineFigures(file: number, withEvents: boolean): LineFigures {
    const keys = new Map<number, number>();
    const keyOf = (place: Place): number => {
      if (place.file !== file || !place.line) return 0;
      if (!keys.has(place.line)) keys.set(place.line, keys.size + 1);
      return keys.get(place.line) ?? 0;
    };
    const keysAt = new Map([...this.outline.own].map((at) => [at, this.placesOf(at).map(keyOf)]));
    const heat = new Float64Array(keys.size + 1);
    for (const at of this.hottest) heat[keysAt.get(at)?.find(Boolean) ?? 0] += this.heat[at];
    const tallyOf = (each: Selection): Tally =>
      tallyCode(each, this.code, this.reading, heat.length, (at) => keysAt.get(at) ?? []);
    return { file, keys, heat, margins: this.margins(tallyOf, [...keys.values()], withEvents) };
  }
}

/** Which lane of the gutter each jump's arrow takes. Short jumps get the inner ones. */
import { FLOWS, type MachineCode } from "../data/machine-code";
import type { Outline } from "./outline";

export const MOST_LANES = 7;
/** In rows. A longer arrow would be a mere line on most screens, and is drawn only when chosen. */
const LONGEST = 120;

/** Jumps to one row share their arrow. */
export interface Arrow {
  to: number;
  from: number[];
  top: number;
  bottom: number;
  lane: number;
}

export interface Jumps {
  arrows: Arrow[];
  lanes: number;
  /** By row, where those jumps go that have no arrow. */
  unlaid: Map<number, number>;
}

export function arrowOf(to: number, from: number[], lane: number): Arrow {
  return { to, from, lane, top: Math.min(to, ...from), bottom: Math.max(to, ...from) };
}

export function layJumps(code: MachineCode, { rows, rowOf }: Outline): Jumps {
  const sources = new Map<number, number[]>();
  const unlaid = new Map<number, number>();
  for (const [at, row] of rowOf) {
    const to = rowOf.get(code.targetOf(at));
    if (to === undefined || FLOWS[code.instructions.flow[at]] === "call") continue;
    if (Math.abs(to - row) > LONGEST) unlaid.set(row, to);
    else sources.set(to, [...(sources.get(to) ?? []), row]);
  }
  const wanted = [...sources]
    .map(([to, from]) => arrowOf(to, from, 0))
    .sort((a, b) => a.bottom - a.top - (b.bottom - b.top));
  /** By row, a bit for each lane in use. */
  const taken = new Uint8Array(rows.length);
  const arrows: Arrow[] = [];
  for (const arrow of wanted) {
    const span = taken.subarray(arrow.top, arrow.bottom + 1);
    const busy = span.reduce((all, lanes) => all | lanes);
    while (busy & (1 << arrow.lane)) arrow.lane++;
    if (arrow.lane < MOST_LANES) {
      span.forEach((lanes, i) => (span[i] = lanes | (1 << arrow.lane)));
      arrows.push(arrow);
    } else {
      for (const row of arrow.from) unlaid.set(row, arrow.to);
    }
  }
  const lanes = arrows.reduce((most, { lane }) => Math.max(most, lane + 1), 0);
  return { arrows, lanes: lanes + Number(unlaid.size > 0), unlaid };
}

/** The columns of amounts beside source lines and instructions. */
import type { ComponentChildren } from "preact";
import type { Unit } from "../analysis/measures";
import type { Selection } from "../analysis/selection";
import type { Tally } from "../analysis/tally";
import { amountName, SELF_HINT, TOTAL_HINT } from "./columns";
import * as format from "./format";
import { percent } from "./hooks";

export const MARGIN_WIDTH = 68;

export interface Margin {
  /** As in `dwell report --format json`. */
  name: string;
  heading: string;
  hint: string;
  look: "total" | "self" | "event";
  unit: Unit;
  /** By key, of which 0 has none. */
  amounts: Float64Array;
  /** The amount that fills the width. */
  most: number;
}

function margin(facts: Omit<Margin, "most">, keys: Iterable<number>): Margin {
  let most = 0;
  for (const key of keys) if (key) most = Math.max(most, facts.amounts[key]);
  return { ...facts, most };
}

/** Total and self. They are scaled to the greatest amount among `keys`. */
export function measuredMargins(
  { measure: { unit } }: Selection,
  tally: Tally,
  keys: number[],
  selfFacts = { heading: "Self", hint: SELF_HINT },
): Margin[] {
  const facts = { total: { heading: "Total", hint: TOTAL_HINT }, self: selfFacts };
  return (["total", "self"] as const).map((look) =>
    margin(
      { ...facts[look], name: amountName(look, unit), look, unit, amounts: tally[look] },
      keys,
    ),
  );
}

export function eventMargin({ measure }: Selection, { self }: Tally, keys: number[]): Margin {
  const { id, title, meaning, unit } = measure;
  const facts = { name: id, heading: title, hint: `${title}: ${meaning}` };
  return margin({ ...facts, look: "event", unit, amounts: self }, keys);
}

export function MarginHeadings({ margins }: { margins: Margin[] }): ComponentChildren {
  return margins.map(({ name, heading, hint, look }) => (
    <span key={name} class={`heat heading of-${look}`} title={hint}>
      {heading}
    </span>
  ));
}

export function MarginCells({ margins, at }: { margins: Margin[]; at: number }): ComponentChildren {
  return margins.map(({ name, look, unit, amounts, most }) => {
    const amount = at ? amounts[at] : 0;
    return (
      <span
        key={name}
        class={`heat ${look}`}
        style={{ "--heat": percent(Math.min(format.shareOf(amount, most), 1)) }}
        title={amount > 0 ? format.exact(unit, amount) : undefined}
        data-column={name}
        data-value={amount}
      >
        {amount > 0 && format[unit === "count" ? "briefCount" : unit](amount)}
      </span>
    );
  });
}

import type { ComponentChildren } from "preact";
import * as format from "./format";
import { percent } from "./hooks";

const MOST_LABELS = 8;
const MOST_SHARES = 16;

export interface ChartBar {
  /** Under it, as far as there is room. */
  label: string;
  description: string;
  /** Amounts by colour, from the bottom up. */
  parts: Record<string, number>;
}

export function BarChart({
  bars,
  mostLabels = MOST_LABELS,
}: {
  bars: ChartBar[];
  mostLabels?: number;
}): ComponentChildren {
  const amounts = bars.map(({ parts }) =>
    Object.values(parts).reduce((sum, part) => sum + part, 0),
  );
  const whole = amounts.reduce((sum, amount) => sum + amount, 0);
  const most = amounts.reduce((tallest, amount) => Math.max(tallest, amount), 1);
  const labelEvery = Math.ceil(bars.length / mostLabels);
  return (
    <div class="bars" role="list">
      {bars.map(({ label, description, parts }, i) => (
        <div key={i} role="listitem" title={description} aria-label={description}>
          <div class="pile">
            {amounts[i] > 0 && bars.length <= Math.min(MOST_SHARES, 2 * mostLabels) && (
              <span>{format.share(amounts[i] / whole)}</span>
            )}
            {Object.entries(parts)
              .reverse()
              .map(
                ([colour, amount]) =>
                  amount > 0 && (
                    <div
                      key={colour}
                      style={{
                        height: percent((0.85 * amount) / most),
                        background: `var(--${colour})`,
                      }}
                    />
                  ),
              )}
          </div>
          <span>{i % labelEvery === 0 && label}</span>
        </div>
      ))}
    </div>
  );
}

/** Sums `[value, amount]` pairs by power of two, with every power in between. */
export function byPowerOfTwo(pairs: number[][]): { from: number; to: number; amount: number }[] {
  const amounts: number[] = [];
  for (const [value, amount] of pairs) {
    const bits = value < 1 ? 0 : Math.floor(Math.log2(value)) + 1;
    if (amount > 0) amounts[bits] = (amounts[bits] ?? 0) + amount;
  }
  const first = amounts.findIndex((amount) => amount > 0);
  return Array.from(amounts, (amount = 0, bits) => ({
    from: Math.floor(2 ** (bits - 1)),
    to: 2 ** bits,
    amount,
  })).slice(Math.max(first, 0));
}

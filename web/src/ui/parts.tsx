/** A whole that divides into parts, as one stacked bar. */
import type { ComponentChildren } from "preact";
import { Legend, StackedBar } from "./controls";
import * as format from "./format";

export interface Part {
  colour: string;
  label: string;
  amount: number;
}

const sumOf = (parts: Part[]): number => parts.reduce((sum, { amount }) => sum + amount, 0);

function describeParts(parts: Part[], whole: number): [colour: string, text: string][] {
  return parts
    .filter(({ amount }) => amount > 0)
    .map(({ colour, label, amount }) => [colour, `${label} ${format.share(amount / whole)}`]);
}

interface Props {
  parts: Part[];
  /** What their shares are of, if that is not their sum. */
  whole?: number;
}

export function PartsBar({ parts, whole = sumOf(parts) }: Props): ComponentChildren {
  const title = describeParts(parts, whole).map(([, text]) => text);
  const amounts = Object.fromEntries(parts.map(({ colour, amount }) => [colour, amount]));
  const width = Math.max(whole, sumOf(parts));
  return width > 0 && <StackedBar parts={amounts} whole={width} title={title.join("\n")} />;
}

export function PartsFigure({
  label,
  parts,
  whole = sumOf(parts),
  children,
}: Props & {
  label: string;
  children?: ComponentChildren;
}): ComponentChildren {
  return (
    sumOf(parts) > 0 && (
      <div class="card figure wide" role="group" aria-label={label}>
        <h3>
          {label} {children}
        </h3>
        <PartsBar parts={parts} whole={whole} />
        <Legend entries={Object.fromEntries(describeParts(parts, whole))} />
      </div>
    )
  );
}

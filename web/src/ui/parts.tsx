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

function describeParts(parts: Part[]): [colour: string, text: string][] {
  return parts
    .filter(({ amount }) => amount > 0)
    .map(({ colour, label, amount }) => [
      colour,
      `${label} ${format.share(amount / sumOf(parts))}`,
    ]);
}

/** They fill the width together. */
export function PartsBar({ parts }: { parts: Part[] }): ComponentChildren {
  const title = describeParts(parts).map(([, text]) => text);
  const amounts = Object.fromEntries(parts.map(({ colour, amount }) => [colour, amount]));
  return (
    sumOf(parts) > 0 && <StackedBar parts={amounts} whole={sumOf(parts)} title={title.join("\n")} />
  );
}

export function PartsFigure({
  label,
  parts,
  children,
}: {
  label: string;
  parts: Part[];
  children?: ComponentChildren;
}): ComponentChildren {
  return (
    sumOf(parts) > 0 && (
      <div class="card figure wide" role="group" aria-label={label}>
        <h3>
          {label} {children}
        </h3>
        <PartsBar parts={parts} />
        <Legend entries={Object.fromEntries(describeParts(parts))} />
      </div>
    )
  );
}

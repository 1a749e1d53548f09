/** The mix of instructions as bars and columns. */
import { classedPart, type Mix } from "../analysis/mix";
import type { Unit } from "../analysis/measures";
import { KINDS, WIDTHS } from "../data/machine-code";
import { amountName, type Column, column } from "./columns";
import * as format from "./format";
import { type Part, PartsBar } from "./parts";

export const KIND_LABELS = {
  memory: "Memory",
  float: "Floating point",
  integer: "Integer",
  branch: "Branch",
  other: "Other",
};

export const ESTIMATE =
  "Classes are estimates: a sample lands after the instruction that took the time, and is moved back to it.";

/** Empty for general registers. */
export function describeWidth(width: number): string {
  const name = WIDTHS[width] ?? "";
  return /^\d/.test(name) ? `${name}-bit` : name;
}

export function kindParts(mix: Mix): Part[] {
  return [
    ...KINDS.map((kind, i) => ({ colour: kind, label: KIND_LABELS[kind], amount: mix.byKind[i] })),
    { colour: "unclassed", label: "No code", amount: mix.self - classedPart(mix) },
  ];
}

export function widthParts({ byWidth }: Mix): Part[] {
  return WIDTHS.flatMap((name, i) =>
    name ? [{ colour: `width-${name}`, label: describeWidth(i), amount: byWidth[i] }] : [],
  );
}

const chiefOf = (parts: Part[]): string | null =>
  parts
    .filter(({ amount }) => amount > 0)
    .sort((a, b) => b.amount - a.amount)
    .at(0)?.label ?? null;

/** It sorts, and is found, by the class that has most. */
export function mixColumn<Row>(mixOf: (row: Row) => Mix): Column<Row> {
  return column("mix", "Mix", "text", (row) => chiefOf(kindParts(mixOf(row))), {
    show: (row) => <PartsBar parts={kindParts(mixOf(row))} />,
    hint: "Its self, by class of instruction",
    width: "minmax(110px, 1.6fr)",
  });
}

/** Each shows its share of the row's self, and is unknown for a row without code. */
export function kindColumns<Row>(unit: Unit, mixOf: (row: Row) => Mix): Column<Row>[] {
  return KINDS.map((kind, i) => {
    const value = (row: Row): number | null =>
      classedPart(mixOf(row)) ? mixOf(row).byKind[i] : null;
    const show = (row: Row): string =>
      value(row) === null ? "–" : format.share(mixOf(row).byKind[i] / mixOf(row).self);
    const heading = kind === "float" ? "Float" : KIND_LABELS[kind];
    return column(amountName(kind, unit), heading, unit, value, {
      show,
      width: "82px",
      swatch: kind,
    });
  });
}

export function widthColumn<Row>(mixOf: (row: Row) => Mix): Column<Row> {
  const chief = (row: Row): string | null => chiefOf(widthParts(mixOf(row)));
  return column("float_width", "Float width", "text", chief, {
    show: (row) => (
      <span class="labelled-bar">
        <PartsBar parts={widthParts(mixOf(row))} />
        <span class="faint">{chief(row)}</span>
      </span>
    ),
    hint: "Its floating-point work, by how much each instruction works on",
    width: "124px",
  });
}

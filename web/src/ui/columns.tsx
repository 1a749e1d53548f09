/** The columns of tables. They are named as in `dwell report --format json`. */
import type { ComponentChildren } from "preact";
import type { Unit } from "../analysis/measures";
import type { Selection } from "../analysis/selection";
import type { Place, Profile } from "../data/profile";
import type { Value, ValueType } from "../data/report";
import * as format from "./format";
import { percent } from "./hooks";
import { FunctionName, PlaceLink } from "./names";

export interface Column<Row> {
  name: string;
  heading: string;
  type: ValueType;
  /** Null is unknown, and shows as a dash. */
  value: (row: Row) => Value;
  show?: (row: Row) => ComponentChildren;
  hint?: string;
  /** A CSS grid track. */
  width?: string;
  /** Its figure is followed by a share and a bar, so its heading goes on the left. */
  hasBar?: boolean;
  /** A colour to show before its heading. */
  swatch?: string;
}

export function formatValue(type: ValueType, value: Value): string {
  if (value === null) return type === "text" ? "" : "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string" || type === "id" || type === "depth") return String(value);
  return type === "text" || type === "flag" ? String(value) : format[type](value);
}

export function column<Row>(
  name: string,
  heading: string,
  type: ValueType,
  value: (row: Row) => Value,
  more: Partial<Column<Row>> = {},
): Column<Row> {
  return { name, heading, type, value, ...more };
}

export function Bar({ part, colour }: { part: number; colour?: string }): ComponentChildren {
  const background = colour && `var(--${colour})`;
  return (
    <span class="bar">
      <span style={{ width: percent(Math.min(part, 1)), background }} />
    </span>
  );
}

/** An amount, with its share of `whole` as a figure and a bar. */
export function amountWithShare<Row>(
  name: string,
  heading: string,
  unit: Unit,
  value: (row: Row) => number,
  whole: number,
  hint?: string,
): Column<Row> {
  const show = (row: Row): ComponentChildren => {
    const part = format.shareOf(value(row), whole);
    return (
      <span class={`with-share ${unit}`}>
        <span>{format.amount(unit, value(row))}</span>
        <span class="faint">{format.share(part)}</span>
        <Bar part={part} />
      </span>
    );
  };
  return {
    name,
    heading,
    type: unit,
    value,
    show,
    hint,
    width: unit === "time" ? "176px" : "196px",
    hasBar: true,
  };
}

export function timeWithShare<Row>(
  name: string,
  heading: string,
  value: (row: Row) => number,
  wholeNs: number,
): Column<Row> {
  return amountWithShare(name, heading, "time", value, wholeNs);
}

export const SELF_HINT = "In its own code";
export const TOTAL_HINT = "With all that it calls; recursion counts once";

export const amountName = (what: string, unit: Unit): string =>
  `${what}_${unit === "time" ? "ns" : unit}`;

/** The self or total amount by the selection's measure; with a bar, unless it `isPlain`. */
export function measuredColumn<Row>(
  { measure: { unit }, amount }: Selection,
  which: "self" | "total",
  value: (row: Row) => number,
  isPlain = false,
): Column<Row> {
  const name = amountName(which, unit);
  const [heading, hint] = which === "self" ? ["Self", SELF_HINT] : ["Total", TOTAL_HINT];
  return isPlain
    ? column(name, heading, unit, value, { hint, show: (row) => format.amount(unit, value(row)) })
    : amountWithShare(name, heading, unit, value, amount, hint);
}

export function functionColumn<Row>(
  profile: Profile,
  fnOf: (row: Row) => number,
  name = "function",
  heading = "Function",
): Column<Row> {
  return column(name, heading, "text", (row) => profile.names[fnOf(row)], {
    show: (row) => <FunctionName fn={fnOf(row)} />,
    width: "minmax(150px, 4fr)",
  });
}

export function moduleColumn<Row>(profile: Profile, fnOf: (row: Row) => number): Column<Row> {
  const value = (row: Row): string => profile.moduleOf(fnOf(row)).name;
  return column("module", "Module", "text", value, {
    show: (row) => <span class="faint">{value(row)}</span>,
    width: "minmax(80px, 1fr)",
  });
}

export function placeColumn<Row>(
  profile: Profile,
  placeOf: (row: Row) => Place,
  heading = "Line",
): Column<Row> {
  return column("place", heading, "text", (row) => format.place(profile, placeOf(row)), {
    show: (row) => <PlaceLink place={placeOf(row)} />,
    width: "minmax(100px, 1.2fr)",
  });
}

/** The jumps' arrows, for the rows in sight. */
import type { ComponentChildren } from "preact";
import { LINE_HEIGHT } from "../ui/HeatRows";
import { clamp, px } from "../ui/hooks";
import { type Arrow, arrowOf, type Jumps } from "./jumps";

const LANE_WIDTH = 7;
const TIP_ROOM = 9;

export const gutterWidth = ({ lanes }: Jumps): number => lanes * LANE_WIDTH + TIP_ROOM;

interface Props {
  jumps: Jumps;
  /** All of these are rows. */
  first: number;
  last: number;
  cursor: number;
  onFollow: (row: number) => void;
}

export function Arrows({ jumps, first, last, cursor, onFollow }: Props): ComponentChildren {
  const right = gutterWidth(jumps) - 1;
  const yOf = (row: number): number =>
    (clamp(row, first - 1, last + 1) - first + 0.5) * LINE_HEIGHT + 0.5;
  const lineOf = ({ to, from, lane }: Arrow): string => {
    const x = right - TIP_ROOM - lane * LANE_WIDTH + 0.5;
    const ways = from.map((row) => {
      const bend = row < to ? 3 : -3;
      return `M${right} ${yOf(row)}H${x + 3}q-3 0-3 ${bend}V${yOf(to) - bend}q0 ${bend} 3 ${bend}`;
    });
    return `${ways.join("")}H${right}m-3.5-3 3.5 3-3.5 3`;
  };
  const stubOf = (row: number, to: number): string => {
    const way = row < to ? 1 : -1;
    return `M${right} ${yOf(row)}h-5v${7 * way}m-2.5 ${-3 * way}l2.5 ${3 * way} 2.5 ${-3 * way}`;
  };
  const drawn = (key: string, d: string, isChosen: boolean, leadsTo: number): ComponentChildren => (
    <g key={key} class={isChosen ? "chosen" : ""} onClick={() => onFollow(leadsTo)}>
      <title>Follow this jump</title>
      <path class="reach" d={d} />
      <path d={d} />
    </g>
  );

  const isChosen = ({ to, from }: Arrow): boolean => to === cursor || from.includes(cursor);
  const inSight = jumps.arrows.filter(({ top, bottom }) => top <= last && bottom >= first);
  const unlaid = [...jumps.unlaid];
  const chosenUnlaid = unlaid
    .filter((ends) => ends.includes(cursor))
    .map(([row, to]) => arrowOf(to, [row], jumps.lanes - 1));
  // The chosen ones come last, to be on top.
  const arrows = [
    ...inSight.filter((arrow) => !isChosen(arrow)),
    ...inSight.filter(isChosen),
    ...chosenUnlaid,
  ];
  return (
    <svg
      class="arrows"
      style={{ top: px(first * LINE_HEIGHT) }}
      width={right + 1}
      height={(last - first + 1) * LINE_HEIGHT}
      aria-hidden="true"
    >
      {unlaid
        .filter(([row]) => row >= first && row <= last && row !== cursor)
        .map(([row, to]) => drawn(`stub ${row}`, stubOf(row, to), false, to))}
      {arrows.map((arrow) =>
        drawn(
          `${arrow.to} ${arrow.from[0]}`,
          lineOf(arrow),
          isChosen(arrow),
          arrow.to === cursor ? arrow.from[0] : arrow.to,
        ),
      )}
    </svg>
  );
}

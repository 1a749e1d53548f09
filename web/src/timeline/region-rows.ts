/** Under each lane's bar: a row for its frames, and one for each depth of its regions. */
import { cached } from "../data/cached";
import { rowsOfThread } from "../data/events";
import type { Profile } from "../data/profile";
import {
  hasKind,
  regionsOf,
  regionSpansByThread,
  regionSpansOf,
  regionsWithin,
} from "../data/regions";
import type { Painter } from "../ui/hooks";
import type { Picture } from "./paint";

export const REGION_ROW_HEIGHT = 14;
/** Deeper ones show in the tooltip. */
const MOST_ROWS = 4;
const COLOURS = 6;
const MARK_SIZE = 4;
const LEAST_LABEL_WIDTH = 24;
const UNCHOSEN_OPACITY = 0.3;

/** By region; -1 for those that have no length. */
const rowOfRegion = cached((profile: Profile): Int32Array => {
  const top = Number(hasKind(profile, "frame"));
  const rows = new Int32Array(regionsOf(profile).length).fill(-1);
  regionsOf(profile).forEach(({ kind, parent }, id) => {
    if (kind === "frame") rows[id] = 0;
    else if (kind === "region" && id > 0) rows[id] = parent ? rows[parent] + 1 : top;
  });
  return rows;
});

export const regionRowCount = cached((profile: Profile): number =>
  Math.min(
    rowOfRegion(profile).reduce((most, row) => Math.max(most, row + 1), 0),
    MOST_ROWS,
  ),
);

/** The instances that hold that time, outermost first, and then the marks within `reach` of it. */
export function regionsAt(profile: Profile, thread: number, time: number, reach = 0): number[] {
  const { end, length, region } = regionSpansOf(profile);
  const rows = rowOfRegion(profile);
  const own = [...rowsOfThread(regionSpansByThread(profile), thread)];
  return [
    ...own
      .filter((i) => end[i] - length[i] <= time && time < end[i])
      .sort((a, b) => rows[region[a]] - rows[region[b]]),
    ...own.filter((i) => rows[region[i]] < 0 && Math.abs(end[i] - time) < reach * MARK_SIZE),
  ];
}

/** The instance that is drawn `below` the top of a lane's first row. */
export function regionDrawnAt(
  profile: Profile,
  thread: number,
  time: number,
  below: number,
): number | undefined {
  const { region } = regionSpansOf(profile);
  const row = Math.floor(below / REGION_ROW_HEIGHT);
  return regionsAt(profile, thread, time).find((i) => rowOfRegion(profile)[region[i]] === row);
}

function paintLabel({ context }: Painter, name: string, [x, y, width]: number[]): void {
  context.save();
  context.beginPath();
  context.rect(x, y, width - 2, REGION_ROW_HEIGHT);
  context.clip();
  context.fillText(name, x + 3, y + REGION_ROW_HEIGHT / 2);
  context.restore();
}

/** Marks point down at the lane's bar from `laneTop`, and the rows start at `rowsTop`. */
export function paintRegions(
  painter: Painter,
  { scope, axis }: Picture,
  thread: number,
  [laneTop, rowsTop]: number[],
): void {
  const { context, style } = painter;
  const { profile } = scope;
  const own = rowsOfThread(regionSpansByThread(profile), thread);
  if (own.length === 0) return;
  const { end, length, region } = regionSpansOf(profile);
  const [regions, rows] = [regionsOf(profile), rowOfRegion(profile)];
  const kept = regionsWithin(profile, scope.filter.regions);
  const colours = Array.from({ length: COLOURS }, (_, i) => style(`region-${i}`));
  const text = style("text");
  const marks = new Path2D();
  const covered = new Set<number>();
  context.font = `10px ${style("sans")}`;
  context.textBaseline = "middle";
  for (const i of own) {
    const row = rows[region[i]];
    if (row >= MOST_ROWS || !axis.shows(end[i] - length[i], end[i])) continue;
    const x = Math.floor(Math.max(axis.x(end[i] - length[i]), 0));
    const width = Math.min(axis.x(end[i]), axis.width) - x - 1;
    const pixel = x * (MOST_ROWS + 1) + row;
    if (width <= 1 && covered.has(pixel)) continue;
    covered.add(pixel);
    if (row < 0) {
      marks.moveTo(x - MARK_SIZE, laneTop);
      marks.lineTo(x + MARK_SIZE, laneTop);
      marks.lineTo(x, laneTop + 2 * MARK_SIZE);
      continue;
    }
    const { name, namesake } = regions[region[i]];
    const y = rowsTop + row * REGION_ROW_HEIGHT;
    context.globalAlpha = kept[region[i]] & scope.threads[thread] ? 1 : UNCHOSEN_OPACITY;
    context.fillStyle = colours[namesake % COLOURS];
    context.fillRect(x, y, Math.max(width, 1), REGION_ROW_HEIGHT - 1);
    context.fillStyle = text;
    if (width >= LEAST_LABEL_WIDTH) paintLabel(painter, name, [x, y, width]);
  }
  context.globalAlpha = 1;
  context.fillStyle = style("mark");
  context.fill(marks);
}

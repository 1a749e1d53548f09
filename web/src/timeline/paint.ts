/** Paints the ruler, the tracks and the lanes in sight on one canvas. */
import type { Scope } from "../analysis/scope";
import { callSpansByThread, callSpansOf } from "../data/calls";
import { pathOf, rowsOfThread, sitesOf, waitsOf } from "../data/events";
import { messagesOf } from "../data/mpi";
import type { Profile } from "../data/profile";
import * as format from "../ui/format";
import { clamp, type Painter } from "../ui/hooks";
import type { Axis } from "./axis";
import { type Lanes, type State, STATES, stateShares } from "./lanes";
import { paintRegions, REGION_ROW_HEIGHT, regionRowCount } from "./region-rows";
import { type Curve, tracksOf } from "./tracks";

export const RULER_HEIGHT = 22;
export const TRACK_HEIGHT = 40;
const PLAIN_LANE_HEIGHT = 22;
const BAR_HEIGHT = 13;
const BAR_TOP = 3;
const PATH_TOP = BAR_TOP + BAR_HEIGHT + 2.5;
export const REGIONS_TOP = PATH_TOP + 1.5;
const TRACED_HEIGHT = 5;
const TICK_GAP = 90;
const ARROW_SIZE = 3;
const UNCHOSEN_OPACITY = 0.3;

export function headHeight(profile: Profile): number {
  return RULER_HEIGHT + tracksOf(profile).length * TRACK_HEIGHT + 4;
}

export const laneHeight = (profile: Profile): number =>
  PLAIN_LANE_HEIGHT + regionRowCount(profile) * REGION_ROW_HEIGHT;

export interface Picture {
  scope: Scope;
  axis: Axis;
  lanes: Lanes;
  /** How far the lanes are scrolled. */
  top: number;
  curves: Curve[];
  wakeUps: number[];
  messages: number[];
  showsPath: boolean;
}

function laneTop({ scope, lanes, top }: Picture, thread: number): number {
  return headHeight(scope.profile) + lanes.laneOf[thread] * laneHeight(scope.profile) - top;
}

/** From #rrggbb, as the four bytes of a pixel. */
function pixelOf(colour: string, opacity: number): number {
  const bytes = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return new Uint32Array(new Uint8Array([...bytes, opacity * 255]).buffer)[0];
}

/** Pixel by pixel: a busy lane would be thousands of rectangles. */
function paintLane({ context, style }: Painter, picture: Picture, threads: number[]): void {
  const { scope, axis } = picture;
  const { width } = context.canvas;
  const height = Math.round(BAR_HEIGHT * devicePixelRatio);
  const image = context.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const shares = stateShares(scope.profile, threads, axis, width);
  const filled = new Float32Array(width);
  for (const state of Object.keys(STATES) as State[]) {
    const pixel = pixelOf(
      style(state),
      threads.some((id) => scope.threads[id]) ? 1 : UNCHOSEN_OPACITY,
    );
    const share = shares[state];
    for (let x = 0; x < width; x++) {
      if (share[x] < 1e-4) continue;
      // The briefest run still gets a pixel, so that a thread that works is never shown as idle.
      const end = filled[x] + Math.max(share[x] * height, state === "running" ? 1 : 0);
      for (let y = Math.round(filled[x]); y < Math.min(Math.round(end), height); y++)
        pixels[(height - 1 - y) * width + x] = pixel;
      filled[x] = end;
    }
  }
  context.putImageData(
    image,
    0,
    Math.round((laneTop(picture, threads[0]) + BAR_TOP) * devicePixelRatio),
  );
}

/** Along the top of the lane, with a gap between calls wherever there is room for one. */
function paintTracedCalls({ context, style }: Painter, picture: Picture, thread: number): void {
  const { axis, scope } = picture;
  const { end, length } = callSpansOf(scope.profile);
  const covered = new Uint8Array(Math.ceil(axis.width) + 1);
  context.fillStyle = style("traced");
  for (const i of rowsOfThread(callSpansByThread(scope.profile), thread)) {
    if (!axis.shows(end[i] - length[i], end[i])) continue;
    const left = Math.floor(Math.max(axis.x(end[i] - length[i]), 0));
    const width = Math.min(axis.x(end[i]), axis.width) - left - 1;
    if (width > 1 || !covered[left])
      context.fillRect(left, laneTop(picture, thread), Math.max(width, 1), TRACED_HEIGHT);
    covered[left] = 1;
  }
}

/** A line under each lane while the path is in it. Segments within one pixel are left out. */
function paintPath({ context, style }: Painter, picture: Picture): void {
  const { axis, scope } = picture;
  const { rows, end, length, thread } = pathOf(scope.profile);
  const [along, across] = [new Path2D(), new Path2D()];
  let last: { x: number; y: number } | null = null;
  for (let i = rows - 1; i >= 0; i--) {
    if (picture.lanes.laneOf[thread[i]] < 0 || !axis.shows(end[i] - length[i], end[i])) continue;
    const x: number = last?.x ?? Math.max(axis.x(end[i] - length[i]), 0);
    const right = Math.min(axis.x(end[i]), axis.width);
    if (right - x < 1) continue;
    const y = laneTop(picture, thread[i]) + PATH_TOP;
    along.rect(x, y - 1, right - x, 2);
    if (last && last.y !== y) across.rect(x - 0.5, last.y, 1, y - last.y);
    last = { x: right, y };
  }
  context.fillStyle = style("path");
  context.fill(along);
  context.globalAlpha = 0.45;
  context.fill(across);
  context.globalAlpha = 1;
}

type Arrow = [fromX: number, fromY: number, toX: number, toY: number];

function arrowOf(picture: Picture, [from, to]: number[], [start, end]: number[]): Arrow {
  const y = (thread: number): number => laneTop(picture, thread) + BAR_TOP + BAR_HEIGHT / 2;
  return [picture.axis.x(start), y(from), picture.axis.x(end), y(to)];
}

function wakeUpArrows(picture: Picture): Arrow[] {
  const { site, end, waker, handOver } = waitsOf(picture.scope.profile);
  const { thread } = sitesOf(picture.scope.profile);
  return picture.wakeUps.flatMap((i) => {
    const ends = [waker[i], thread[site[i]]];
    const hasLanes = ends.every((id) => picture.lanes.laneOf[id] >= 0);
    return hasLanes ? [arrowOf(picture, ends, [end[i] - handOver[i], end[i]])] : [];
  });
}

function messageArrow(picture: Picture, i: number): Arrow {
  const { from, to, end, length } = messagesOf(picture.scope.profile);
  return arrowOf(picture, [from[i], to[i]], [end[i] - length[i], end[i]]);
}

/** The message whose arrow passes through that point of the canvas, or nearly. */
export function messageAt(picture: Picture, x: number, y: number): number | undefined {
  let [nearest, least]: [number | undefined, number] = [undefined, ARROW_SIZE];
  for (const i of picture.messages) {
    const [fromX, fromY, toX, toY] = messageArrow(picture, i);
    const [across, down] = [toX - fromX, toY - fromY];
    const along = ((x - fromX) * across + (y - fromY) * down) / (across ** 2 + down ** 2);
    const part = clamp(along, 0, 1);
    const distance = Math.hypot(fromX + part * across - x, fromY + part * down - y);
    if (distance <= least) [nearest, least] = [i, distance];
  }
  return nearest;
}

function paintArrows({ context, style }: Painter, arrows: Arrow[]): void {
  const [shafts, heads] = [new Path2D(), new Path2D()];
  for (const [fromX, fromY, toX, toY] of arrows) {
    const angle = Math.atan2(toY - fromY, toX - fromX);
    shafts.moveTo(fromX, fromY);
    shafts.lineTo(toX, toY);
    heads.moveTo(toX, toY);
    for (const turn of [-0.45, 0.45])
      heads.lineTo(
        toX - 2 * ARROW_SIZE * Math.cos(angle + turn),
        toY - 2 * ARROW_SIZE * Math.sin(angle + turn),
      );
  }
  context.strokeStyle = context.fillStyle = style("arrow");
  context.lineWidth = 0.75;
  context.stroke(shafts);
  context.fill(heads);
}

function paintTrack(
  { context, width, style }: Painter,
  curve: Curve,
  index: number,
  colour: string,
): void {
  const bottom = RULER_HEIGHT + (index + 1) * TRACK_HEIGHT;
  const least = curve.least ?? 0;
  const step = width / curve.values.length;
  context.beginPath();
  context.moveTo(0, bottom);
  curve.values.forEach((value, column) => {
    const y =
      bottom - Math.min((value - least) / (curve.most - least) || 0, 1) * (TRACK_HEIGHT - 4);
    context.lineTo(column * step, y);
    context.lineTo((column + 1) * step, y);
  });
  context.lineTo(width, bottom);
  context.fillStyle = style(colour);
  context.globalAlpha = 0.55;
  context.fill();
  context.globalAlpha = 1;
  context.fillStyle = style("border");
  context.fillRect(0, bottom, width, 1);
}

function paintRuler({ context, height, style }: Painter, axis: Axis): void {
  const { step, times } = axis.ticks(TICK_GAP);
  context.font = `11px ${style("sans")}`;
  context.textBaseline = "middle";
  context.globalCompositeOperation = "destination-over";
  for (const time of times) {
    const x = Math.round(axis.x(time));
    context.fillStyle = style("faint");
    const label = format.moment(time, step);
    if (x + 5 + context.measureText(label).width <= axis.width)
      context.fillText(label, x + 5, RULER_HEIGHT / 2 + 1);
    context.fillStyle = style("border");
    context.fillRect(x, 4, 1, height);
  }
}

export function paintTimeline(painter: Painter, picture: Picture): void {
  const { profile } = picture.scope;
  const first = Math.max(Math.floor(picture.top / laneHeight(profile)), 0);
  const count = Math.ceil((painter.height - headHeight(profile)) / laneHeight(profile)) + 1;
  for (const threads of picture.lanes.threads.slice(first, first + count)) {
    paintLane(painter, picture, threads);
    const top = laneTop(picture, threads[0]);
    for (const thread of threads) {
      paintTracedCalls(painter, picture, thread);
      paintRegions(painter, picture, thread, [top, top + REGIONS_TOP]);
    }
  }
  if (picture.showsPath) paintPath(painter, picture);
  const messages = picture.messages.map((i) => messageArrow(picture, i));
  paintArrows(painter, [...wakeUpArrows(picture), ...messages]);
  painter.context.clearRect(0, 0, painter.width, headHeight(profile));
  picture.curves.forEach((curve, index) =>
    paintTrack(painter, curve, index, tracksOf(profile)[index].colour),
  );
  paintRuler(painter, picture.axis);
}

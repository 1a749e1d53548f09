/** Draws a heat map's blocks, and the labels to their left and above them. */
import { roundStep } from "../timeline/axis";
import type { Painter } from "../ui/hooks";
import type { Band, Blocks } from "./blocks";

export const LABEL_WIDTH = 52;
export const LABEL_HEIGHT = 20;
const ROW_LABEL_GAP = 14;
const LEAST_RULED_PIXELS = 9;

/** A share is a block's amount of its whole. An amount is coloured by its logarithm, so that small
 * ones show beside large ones. */
export type Scale = "share" | "amount";

/** Custom properties of the style sheet, from cold to hot. */
export const RAMPS: Record<Scale, string[]> = {
  share: ["share-none", "share-half", "share-all"],
  amount: ["amount-least", "amount-middle", "amount-most"],
};

export interface HeatAxis {
  /** Of a cell, in a few characters, where one in `every` has a label. */
  label: (cell: number, every: number) => string;
  /** Whether a label is that of the cell's start, as with times. */
  marksStarts?: boolean;
}

export interface HeatPicture {
  blocks: Blocks;
  scale: Scale;
  rows: HeatAxis;
  columns: HeatAxis;
}

/** From 0 to 1; NaN where there is nothing. */
function heatOf({ amounts, wholes, least, most }: Blocks, scale: Scale, at: number): number {
  if (scale === "share") return wholes[at] > 0 ? Math.min(amounts[at] / wholes[at], 1) : NaN;
  if (amounts[at] <= 0) return NaN;
  return most > least ? Math.log(amounts[at] / least) / Math.log(most / least) : 1;
}

/** 256 colours, as pixels. */
function paletteOf({ style }: Painter, scale: Scale): Uint32Array {
  const context = new OffscreenCanvas(256, 1).getContext("2d", { willReadFrequently: true });
  if (!context) return new Uint32Array(256);
  const gradient = context.createLinearGradient(0.5, 0, 255.5, 0);
  RAMPS[scale].forEach((name, i, all) => gradient.addColorStop(i / (all.length - 1), style(name)));
  context.fillStyle = gradient;
  context.fillRect(0, 0, 256, 1);
  return new Uint32Array(context.getImageData(0, 0, 256, 1).data.buffer);
}

function paintBlocks(painter: Painter, { blocks, scale }: HeatPicture): void {
  const { context, style } = painter;
  const { rows, columns } = blocks;
  const palette = paletteOf(painter, scale);
  const image = new ImageData(columns.blocks, rows.blocks);
  const pixels = new Uint32Array(image.data.buffer);
  for (let at = 0; at < pixels.length; at++) {
    const heat = heatOf(blocks, scale, at);
    if (heat >= 0) pixels[at] = palette[Math.round(heat * 255)];
  }
  const small = new OffscreenCanvas(image.width, image.height);
  small.getContext("2d")?.putImageData(image, 0, 0);
  context.fillStyle = style("ground");
  context.fillRect(0, 0, columns.length, rows.length);
  context.imageSmoothingEnabled = false;
  // The last block of each band may have fewer cells than the others.
  const [across, down] = [columns, rows].map(({ from, to, step }) => (to - from) / step);
  context.drawImage(small, 0, 0, across, down, 0, 0, columns.length, rows.length);
}

function paintRules({ context, style }: Painter, picture: HeatPicture): void {
  const { rows, columns } = picture.blocks;
  context.fillStyle = style("surface");
  if (rows.cellPixels >= LEAST_RULED_PIXELS)
    for (let row = rows.from + 1; row < rows.to; row++)
      context.fillRect(0, Math.round(rows.pixelOf(row)), columns.length, 1);
  if (columns.cellPixels >= LEAST_RULED_PIXELS && !picture.columns.marksStarts)
    for (let column = columns.from + 1; column < columns.to; column++)
      context.fillRect(Math.round(columns.pixelOf(column)), 0, 1, rows.length);
}

/** A round number of cells that take at least `gap` pixels. Ranks come in powers of two. */
function labelStep(band: Band, gap: number, { marksStarts }: HeatAxis): number {
  const least = Math.max(gap / band.cellPixels, 1);
  return marksStarts ? roundStep(least) : 2 ** Math.ceil(Math.log2(least));
}

function paintLabels({ context, style }: Painter, picture: HeatPicture): void {
  const { rows, columns } = picture.blocks;
  context.font = `11px ${style("sans")}`;
  context.fillStyle = style("faint");
  context.textBaseline = "middle";
  context.textAlign = "right";
  const down = labelStep(rows, ROW_LABEL_GAP, picture.rows);
  for (const row of rows.ticks(down))
    context.fillText(picture.rows.label(row, down), -6, rows.pixelOf(row + 0.5), LABEL_WIDTH - 8);
  const { label, marksStarts } = picture.columns;
  const widest = context.measureText(label(columns.to - 1, 1)).width;
  context.textAlign = marksStarts ? "left" : "center";
  const across = labelStep(columns, widest + (marksStarts ? 24 : 10), picture.columns);
  for (const column of columns.ticks(across)) {
    const x = columns.pixelOf(marksStarts ? column : column + 0.5);
    if (marksStarts) context.fillRect(Math.round(x), -LABEL_HEIGHT + 4, 1, LABEL_HEIGHT - 4);
    if (!marksStarts || x + widest + 4 <= columns.length)
      context.fillText(label(column, across), marksStarts ? x + 4 : x, -LABEL_HEIGHT / 2);
  }
}

export function paintHeatMap(painter: Painter, picture: HeatPicture): void {
  painter.context.translate(LABEL_WIDTH, LABEL_HEIGHT);
  paintBlocks(painter, picture);
  paintRules(painter, picture);
  paintLabels(painter, picture);
}

import type { CallNode } from "../analysis/call-tree";
import type { Selection } from "../analysis/selection";
import * as format from "../ui/format";
import type { Painter } from "../ui/hooks";
import { type CodeKind, CODE_KINDS, codeKinds } from "../ui/names";
import { type Box, ROW_HEIGHT } from "./layout";

const PADDING = 5;
const LEAST_LABELLED_WIDTH = 28;
const SHADES = [1, 0.9, 0.8, 0.7];

export interface Picture {
  selection: Selection;
  rows: Box[][];
  zoomed: CallNode;
  matches: Uint8Array | null;
  top: number;
}

/** Gives up the outer scopes first, and then the end. */
function fit(context: CanvasRenderingContext2D, name: string, room: number): string {
  const fits = (text: string): boolean => context.measureText(text).width <= room;
  let text = format.shortName(name);
  while (!fits(text) && /^[\w<…>]+::./.test(text)) text = text.slice(text.indexOf("::") + 2);
  if (fits(text)) return text;
  const letters = Array.from(text);
  let length = Math.floor((letters.length * room) / context.measureText(text).width);
  while (length > 1 && !fits(`${letters.slice(0, length).join("")}…`)) length--;
  return length > 1 ? `${letters.slice(0, length).join("")}…` : "";
}

export function rootLabel({ measure, amount }: Selection): string {
  return `All ${measure.noun}: ${format[measure.unit](amount)}`;
}

export function paintFlame({ context, height, style }: Painter, picture: Picture): void {
  const { selection, rows, zoomed, matches, top } = picture;
  const { names } = selection.profile;
  const kinds = codeKinds(selection.profile);
  const fills = Object.fromEntries(
    Object.keys(CODE_KINDS).map((kind) => [kind, style(`flame-${kind}`)]),
  ) as Record<CodeKind, string>;
  const [plain, found, ink] = ["flame-plain", "flame-match", "flame-text"].map(style);
  context.font = `12px ${style("sans")}`;
  context.textBaseline = "middle";

  const first = Math.max(Math.floor(top / ROW_HEIGHT), 0);
  rows.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 1).forEach((row, i) => {
    const depth = first + i;
    const y = depth * ROW_HEIGHT - top;
    for (const { node, x, width } of row) {
      const fn = node?.fn ?? 0;
      const isDimmed = depth < zoomed.depth || (matches !== null && !matches[fn]);
      context.fillStyle = matches?.[fn] ? found : fn ? fills[kinds[fn]] : plain;
      context.globalAlpha = isDimmed ? 0.35 : matches || !fn ? 1 : SHADES[fn % SHADES.length];
      if (width > 6) {
        context.beginPath();
        context.roundRect(x, y, width - 1, ROW_HEIGHT - 1, 2.5);
        context.fill();
      } else {
        context.fillRect(x, y, width > 2 ? width - 0.75 : width, ROW_HEIGHT - 1);
      }
      if (!node || width < LEAST_LABELLED_WIDTH) continue;
      context.fillStyle = ink;
      context.globalAlpha = isDimmed ? 0.65 : 1;
      const label = fit(context, depth ? names[fn] : rootLabel(selection), width - 2 * PADDING);
      context.fillText(label, x + PADDING, y + ROW_HEIGHT / 2);
    }
  });
}

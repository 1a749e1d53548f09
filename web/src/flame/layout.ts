/** Where the boxes of a flame graph go. The root is at the top, and the heaviest call on the left. */
import type { CallNode } from "../analysis/call-tree";

export const ROW_HEIGHT = 20;
const LEAST_WIDTH = 0.75;

export interface Box {
  /** Null for the siblings that are each too narrow to draw. */
  node: CallNode | null;
  x: number;
  width: number;
}

/** The boxes by depth, from left to right, for at most `depth` rows. `zoomed` fills the width, as do
 * its callers. Only boxes that are wide enough are opened, so the cost is bounded by the screen. */
export function layOut(zoomed: CallNode, width: number, depth: number): Box[][] {
  const rows: Box[][] = [];
  for (let node: CallNode | null = zoomed; node; node = node.parent)
    rows.push([{ node, x: 0, width }]);
  rows.reverse();
  const scale = width / zoomed.amount;
  while (rows.length < depth) {
    const row: Box[] = [];
    for (const { node, x: start, width: room } of rows[rows.length - 1]) {
      if (!node) continue;
      let x = start;
      for (const child of node.children) {
        if (child.amount * scale < LEAST_WIDTH) break;
        row.push({ node: child, x, width: child.amount * scale });
        x += child.amount * scale;
      }
      const rest = start + room - node.own * scale - x;
      if (rest >= LEAST_WIDTH) row.push({ node: null, x, width: rest });
    }
    if (row.length === 0) break;
    rows.push(row);
  }
  return rows;
}

export function boxAt(rows: Box[][], x: number, y: number): Box | undefined {
  return rows.at(Math.floor(y / ROW_HEIGHT))?.find((box) => x >= box.x && x < box.x + box.width);
}

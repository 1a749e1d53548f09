/** A heat map's cells, gathered into blocks that are large enough to see. */
import { clamp } from "../ui/hooks";

/** Rows or columns, from the first up to the second. */
export type Stretch = [from: number, to: number];

export interface Area {
  rows: Stretch;
  columns: Stretch;
}

/** One cell or several, with their sums. */
export interface Block extends Area {
  amount: number;
  whole: number;
}

export interface Cells {
  rows: number;
  columns: number;
  /** Calls `add` for the cells that have something, as often as it likes for each. It may pass
   * over those that are not among the `rows` in sight. */
  visit(
    add: (row: number, column: number, amount: number, whole?: number) => void,
    rows: Band,
  ): void;
}

const LEAST_BLOCK_PIXELS = 2;

/** The rows or the columns in sight, laid out over `length` pixels. */
export class Band {
  readonly from: number;
  readonly to: number;
  /** Cells to a block. */
  readonly step: number;
  readonly blocks: number;

  constructor(
    [from, to]: Stretch,
    readonly length: number,
  ) {
    [this.from, this.to] = [from, to];
    this.step = Math.max(Math.ceil(((to - from) * LEAST_BLOCK_PIXELS) / Math.max(length, 1)), 1);
    this.blocks = Math.ceil((to - from) / this.step);
  }

  get cellPixels(): number {
    return this.length / (this.to - this.from);
  }

  pixelOf(cell: number): number {
    return (cell - this.from) * this.cellPixels;
  }

  /** The nearest, for a cell that is out of sight. */
  blockOf(cell: number): number {
    return clamp(Math.floor((cell - this.from) / this.step), 0, this.blocks - 1);
  }

  blockAt(pixel: number): number {
    return this.blockOf(this.from + pixel / this.cellPixels);
  }

  cellsOf(block: number, otherBlock = block): Stretch {
    const [first, last] = [Math.min(block, otherBlock), Math.max(block, otherBlock)];
    return [this.from + first * this.step, Math.min(this.from + (last + 1) * this.step, this.to)];
  }

  /** Cells to label, at multiples of `every`. */
  ticks(every: number): number[] {
    const ticks = [];
    for (let at = Math.ceil(this.from / every) * every; at < this.to; at += every) ticks.push(at);
    return ticks;
  }
}

export class Blocks {
  /** These two are row after row. */
  readonly amounts: Float64Array;
  readonly wholes: Float64Array;
  /** The smallest amount above 0, and the largest. */
  readonly least: number;
  readonly most: number;

  constructor(
    cells: Cells,
    readonly rows: Band,
    readonly columns: Band,
  ) {
    const amounts = (this.amounts = new Float64Array(rows.blocks * columns.blocks));
    const wholes = (this.wholes = new Float64Array(amounts.length));
    cells.visit((row, column, amount, whole = 0) => {
      if (row < rows.from || row >= rows.to || column < columns.from || column >= columns.to)
        return;
      const at = rows.blockOf(row) * columns.blocks + columns.blockOf(column);
      amounts[at] += amount;
      wholes[at] += whole;
    }, rows);
    this.most = amounts.reduce((most, amount) => Math.max(most, amount), 0);
    this.least = amounts.reduce((least, each) => (each ? Math.min(least, each) : least), this.most);
  }

  at(row: number, column: number): Block {
    const index = row * this.columns.blocks + column;
    return {
      rows: this.rows.cellsOf(row),
      columns: this.columns.cellsOf(column),
      amount: this.amounts[index],
      whole: this.wholes[index],
    };
  }
}

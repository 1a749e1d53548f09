/** The part of the run that the timeline shows, and how it maps to pixels. */
import { clamp } from "../ui/hooks";

const SHORTEST_NS = 1000;

/** The first of 1, 2, 5, 10 and so on that reaches `least`. */
export function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export class Axis {
  constructor(
    readonly from: number,
    readonly to: number,
    readonly width: number,
  ) {}

  get nsPerPixel(): number {
    return (this.to - this.from) / this.width;
  }

  x(time: number): number {
    return (time - this.from) / this.nsPerPixel;
  }

  timeAt(x: number): number {
    return this.from + x * this.nsPerPixel;
  }

  shows(start: number, end: number): boolean {
    return end > this.from && start < this.to;
  }

  /** Adds to each column of pixels the part of it that `amount`, spread evenly, fills. */
  spread(columns: Float32Array, start: number, end: number, amount: number): void {
    if (amount <= 0 || end <= start || !this.shows(start, end)) return;
    const scale = columns.length / (this.to - this.from);
    const left = Math.max((start - this.from) * scale, 0);
    const right = Math.min((end - this.from) * scale, columns.length);
    const density = amount / (end - start);
    for (let column = Math.floor(left); column < right; column++)
      columns[column] += density * (Math.min(column + 1, right) - Math.max(column, left));
  }

  /** Round moments, at least `gap` pixels apart. */
  ticks(gap: number): { step: number; times: number[] } {
    const step = roundStep(gap * this.nsPerPixel);
    const times = [];
    for (let at = Math.ceil(this.from / step); at * step < this.to; at++) times.push(at * step);
    return { step, times };
  }
}

/** The window of that length which starts nearest to `from`; empty if it is the whole run. */
export function windowWithin(from: number, length: number, end: number): number[] {
  if (length >= end) return [];
  const start = clamp(from, 0, end - Math.max(length, SHORTEST_NS));
  return [start, start + Math.max(length, SHORTEST_NS)];
}

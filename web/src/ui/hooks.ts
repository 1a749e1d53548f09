import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Viewport {
  width: number;
  height: number;
  top: number;
}

/** The visible part of a scrolling element, for drawing only what is in it. */
export function useViewport(): [RefObject<HTMLDivElement | null>, Viewport] {
  const ref = useRef<HTMLDivElement>(null);
  const [viewport, setViewport] = useState({ width: 0, height: 0, top: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = (): void => {
      const { clientWidth: width, clientHeight: height, scrollTop: top } = element;
      setViewport((last) =>
        last.width === width && last.height === height && last.top === top
          ? last
          : { width, height, top },
      );
    };
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    element.addEventListener("scroll", measure, { passive: true });
    measure();
    return () => observer.disconnect();
  }, []);
  return [ref, viewport];
}

/** The indexes of the rows that are in sight, or nearly. */
export function rowsInSight(viewport: Viewport, rowHeight: number, rows: number): number[] {
  const margin = 4;
  const inSight = Math.ceil(viewport.height / rowHeight) + 2 * margin;
  const first = Math.max(
    Math.min(Math.floor(viewport.top / rowHeight) - margin, rows - inSight),
    0,
  );
  return Array.from({ length: Math.min(inSight, rows) }, (_, i) => first + i);
}

/** Scrolls no further than it takes to show from `top` to `bottom`. */
export function reveal(scroller: HTMLElement | null, top: number, bottom: number): void {
  if (scroller)
    scroller.scrollTop = Math.min(
      top,
      Math.max(scroller.scrollTop, bottom - scroller.clientHeight),
    );
}

export interface Painter {
  context: CanvasRenderingContext2D;
  width: number;
  height: number;
  /** The value of a custom property of the style sheet, without its dashes. */
  style: (name: string) => string;
}

/** Paints in CSS pixels, at the screen's own resolution, whenever one of `inputs` changes. */
export function useCanvas(
  { width, height }: Pick<Viewport, "width" | "height">,
  paint: (painter: Painter) => void,
  inputs: unknown[],
): RefObject<HTMLCanvasElement | null> {
  const ref = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const canvas = ref.current;
    const context = canvas?.getContext("2d");
    if (!canvas || !context || width <= 0 || height <= 0) return;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    Object.assign(canvas.style, { width: px(width), height: px(height) });
    context.scale(devicePixelRatio, devicePixelRatio);
    const sheet = getComputedStyle(canvas);
    paint({ context, width, height, style: (name) => sheet.getPropertyValue(`--${name}`).trim() });
  }, [width, height, devicePixelRatio, ...inputs]);
  return ref;
}

export const px = (length: number): string => `${length}px`;
export const percent = (part: number): string => `${part * 100}%`;

export function clamp(value: number, least: number, most: number): number {
  return Math.max(Math.min(value, most), least);
}

/** Runs the action for the event's key, if there is one and the browser has no claim to it. */
export function onKeys(actions: Record<string, () => void>): (event: KeyboardEvent) => void {
  return (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, key)) return;
    event.preventDefault();
    event.stopPropagation();
    actions[key]();
  };
}

/** Gives the keys to the panel's main part. */
export function focusRows(): void {
  const inPanel = (parts: string): HTMLElement | null =>
    document.querySelector(`.panel :is(${parts})`);
  const main = ".grid, .flame, .summary, .call-graph [aria-pressed=true], .lines";
  (inPanel(".assembly .lines") ?? inPanel(main))?.focus();
}

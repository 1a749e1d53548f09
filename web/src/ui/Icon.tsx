import type { ComponentChildren } from "preact";

/** Strokes on a square of 16. */
const PATHS = {
  summary: "M2.5 2.5h4.5v6H2.5zM9.5 2.5h4v3h-4zM9.5 8h4v5.5h-4zM2.5 11h4.5v2.5H2.5z",
  flame: "M2 3h12M2 6.5h8M12.5 6.5H14M2 10h5M2 13.5h2",
  up: "M3 3h10M8 13.5V6.5M5 9.5l3-3 3 3",
  down: "M3 2.5v9a1 1 0 0 0 1 1h3M3 6.5h4M3 2.5h7M9.5 6.5H14M9.5 12.5H14",
  callers: "M1.5 4H4l2.5 4L4 12H1.5M14.5 4H12L9.5 8l2.5 4h2.5M6.5 8h3",
  source: "M5.5 4.5 2 8l3.5 3.5M10.5 4.5 14 8l-3.5 3.5",
  assembly: "M8 3.5h6M8 8h4M8 12.5h6M5.5 12.5H2.5v-9h3M4 2l1.5 1.5L4 5",
  loop: "M13 8a5 5 0 1 1-1.6-3.7M12 1.5v3.2H8.8",
  mix: "M2 3h12v3.5H2zM2 9.5h12V13H2zM9.5 3v3.5M5.5 9.5V13M11 9.5V13",
  chip: "M4 4h8v8H4zM6.5 1.5V4M9.5 1.5V4M6.5 12v2.5M9.5 12v2.5M1.5 6.5H4M1.5 9.5H4M12 6.5h2.5M12 9.5h2.5",
  process: "M2 5.5h8.5v8H2zM5.5 5.5v-3H14v8h-3.5",
  pipeline: "M2 4l3 4-3 4M6.5 4l3 4-3 4M11 4l3 4-3 4",
  previous: "M4 10l4-4 4 4",
  next: "M4 6l4 4 4-4",
  module: "M8 2l5.5 3v6L8 14l-5.5-3V5zM2.5 5 8 8l5.5-3M8 8v6",
  threads: "M2 4h5M9.5 4H14M2 8h2M6.5 8H12M2 12h8M12.5 12H14",
  histogram: "M3 13.5v-4M6.3 13.5V3M9.7 13.5V6M13 13.5v-2",
  wait: "M4 2h8M4 14h8M5 2v2.5L8 8l3-3.5V2M5 14v-2.5L8 8l3 3.5V14",
  lock: "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  io: "M5 13V3M2.5 5.5 5 3l2.5 2.5M11 3v10M8.5 10.5 11 13l2.5-2.5",
  path: "M2 3.5h4v9h4.5V8H14",
  graph: "M6 2h4v3H6zM2 11h4v3H2zM10 11h4v3h-4zM8 5v3M4 11V8h8v3",
  heap: "M2.5 10h11v3.5h-11zM2.5 6.5h7V10h-7zM2.5 3h4v3.5h-4z",
  leak: "M8 2c2.5 3.2 4 5.2 4 7.5a4 4 0 0 1-8 0C4 7.2 5.5 5.2 8 2",
  timer: "M13 9A5 5 0 1 1 3 9a5 5 0 0 1 10 0M8 9l2-2M6.5 1.5h3",
  gauge: "M2.5 12.5a6.2 6.2 0 1 1 11 0zM8 9.5l2.5-3.5",
  ranks: "M2 3.5h12M2 6.5h7M2 9.5h10M2 12.5h5",
  nodes: "M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.8h.1M5 11.3h.1",
  message: "M2 3h12M2 13h12M5 3l6 10M8 11.5l3 1.5.3-3.3",
  matrix: "M2.5 2.5h11v11h-11zM6.2 2.5v11M9.8 2.5v11M2.5 6.2h11M2.5 9.8h11",
  balance: "M8 2.5v11M5 13.5h6M2.5 5.5l11-2M2.5 5.5v3.5M13.5 3.5V7M1 9h3M12 7h3",
  table: "M2.5 3h11v10h-11zM2.5 6.5h11M6.5 6.5V13",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.3 10.3 14 14",
  filter: "M2 3h12L9.5 8.5V13l-3-1.5v-3z",
  nothing: "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0M5.5 8h5",
  warning: "M8 2.2 14.5 13.5h-13zM8 6.5v3M8 11.5v.1",
  check: "M3 8.5 6.5 12 13 4.5",
  close: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  chevron: "M6 4l4 4-4 4",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  theme: "M13.5 9.5A6 6 0 0 1 6.5 2.5a6 6 0 1 0 7 7",
  keys: "M1.5 4h13v8.5h-13zM4 7h.1M6.7 7h.1M9.3 7h.1M12 7h.1M5 10h6",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): ComponentChildren {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

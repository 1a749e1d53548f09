/** Lines of code with a cursor, and beside them a map of where the hot ones are. Only the lines in
 * sight exist. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { onKeys, percent, px, rowsInSight, useViewport } from "./hooks";

export const LINE_HEIGHT = 20;
const MOST_MARKS = 60;
/** Lines that stay in sight around the cursor. */
const CONTEXT = 2;

/** A line that is worth a visit. */
export interface Stop {
  index: number;
  amount: number;
  title: string;
}

/** The next stop after the one at `cursor`, or the one before. The first, if that is at none. */
export function stopBeside(stops: Stop[], cursor: number, step: 1 | -1): number {
  const at = stops.findIndex(({ index }) => index === cursor);
  return stops.at(at < 0 ? 0 : (at + step) % stops.length)?.index ?? cursor;
}

interface Props {
  label: string;
  count: number;
  /** An index, or -1. */
  cursor: number;
  /** When this changes the cursor is brought near the middle, even if it is in sight. */
  subject: unknown;
  /** In the order of N and P. */
  stops: Stop[];
  /** It may be past either end. */
  onMove: (index: number) => void;
  keys?: Record<string, () => void>;
  classOf: (index: number) => string;
  line: (index: number) => ComponentChildren;
  /** Drawn over the lines from `first` to `last`. */
  overlay?: (first: number, last: number) => ComponentChildren;
}

function HeatMap({ stops, count, onMove }: Props): ComponentChildren {
  const shown = stops.slice(0, MOST_MARKS);
  const most = Math.max(...shown.map(({ amount }) => amount));
  return (
    <div class="heat-map" aria-hidden="true">
      {shown.map(({ index, amount, title }) => (
        <span
          key={index}
          title={title}
          style={{ top: percent(index / count), opacity: 0.25 + (0.75 * amount) / most }}
          onClick={() => onMove(index)}
        />
      ))}
    </div>
  );
}

export function HeatRows(props: Props): ComponentChildren {
  const { count, cursor, subject, stops, onMove } = props;
  const [ref, viewport] = useViewport();
  const shownSubject = useRef<unknown>(undefined);
  useLayoutEffect(() => {
    const scroller = ref.current;
    if (!scroller || cursor < 0) return;
    const [top, room] = [cursor * LINE_HEIGHT, scroller.clientHeight - LINE_HEIGHT];
    const edge = Math.min(CONTEXT * LINE_HEIGHT, room / 2);
    const beyond =
      Math.min(top - edge - scroller.scrollTop, 0) ||
      Math.max(top + edge - room - scroller.scrollTop, 0);
    const isNear = Math.abs(beyond) <= edge + LINE_HEIGHT && shownSubject.current === subject;
    scroller.scrollTop = isNear ? scroller.scrollTop + beyond : top - room * 0.4;
    shownSubject.current = subject;
  }, [cursor, subject]);

  const page = Math.floor(viewport.height / LINE_HEIGHT) - CONTEXT;
  const moveTo = (index: number) => () => onMove(index);
  const onKeyDown = onKeys({
    ...{ ArrowDown: moveTo(cursor + 1), ArrowUp: moveTo(cursor - 1) },
    ...{ PageDown: moveTo(cursor + page), PageUp: moveTo(cursor - page) },
    ...{ Home: moveTo(0), End: moveTo(count - 1) },
    n: () => onMove(stopBeside(stops, cursor, 1)),
    p: () => onMove(stopBeside(stops, cursor, -1)),
    ...props.keys,
  });
  const inSight = rowsInSight(viewport, LINE_HEIGHT, count);
  return (
    <div class="listing-body">
      <div ref={ref} class="lines" tabIndex={0} aria-label={props.label} onKeyDown={onKeyDown}>
        <div style={{ height: px(count * LINE_HEIGHT) }}>
          {inSight.map((index) => (
            <div
              key={index}
              class={`line ${props.classOf(index)}`}
              style={{ top: px(index * LINE_HEIGHT) }}
              aria-current={index === cursor}
              onClick={moveTo(index)}
            >
              {props.line(index)}
            </div>
          ))}
          {count > 0 && props.overlay?.(inSight[0], inSight[inSight.length - 1])}
        </div>
      </div>
      <HeatMap {...props} />
    </div>
  );
}

/** The timeline's canvas. Dragging selects a range, and dragging its edge moves that edge. */
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { spansOf, waitsOf } from "../data/events";
import { stepsOf } from "../data/mpi";
import { regionSpansOf } from "../data/regions";
import { type Point, Tooltip } from "../ui/controls";
import * as format from "../ui/format";
import { clamp, px, useCanvas } from "../ui/hooks";
import { settings, useViewer } from "../ui/viewer";
import { spotAt } from "./lanes";
import { mpiSpotAt } from "./mpi-lanes";
import { MessageFacts } from "./MpiFacts";
import {
  headHeight,
  laneHeight,
  messageAt,
  paintTimeline,
  type Picture,
  REGIONS_TOP,
  RULER_HEIGHT,
  TRACK_HEIGHT,
} from "./paint";
import { regionDrawnAt } from "./region-rows";
import { SpotFacts } from "./SpotFacts";
import { tracksOf } from "./tracks";

const LEAST_DRAG = 4;
const EDGE_REACH = 5;
const ZOOM_PER_WHEEL_PIXEL = 0.004;

interface Props {
  picture: Picture;
  height: number;
  onZoom: (factor: number, around: number) => void;
  onPan: (ns: number) => void;
}

interface Drag {
  /** The end of the range that stays. */
  anchor: number;
  startX: number;
  hasMoved: boolean;
}

function Shade({
  picture: { axis },
  range,
}: {
  picture: Picture;
  range: number[];
}): ComponentChildren {
  const [left, right] = range.map((time) => clamp(axis.x(time), -2, axis.width + 2));
  return (
    <div class="range" style={{ left: px(left), width: px(right - left) }}>
      <span>{format.time(Math.round(range[1] - range[0]))}</span>
    </div>
  );
}

export function Plot({ picture, height, onZoom, onPan }: Props): ComponentChildren {
  const { profile, theme, read, go } = useViewer();
  const { axis, top, curves } = picture;
  const canvas = useCanvas(
    { width: axis.width, height },
    (painter) => paintTimeline(painter, picture),
    [picture, theme],
  );
  const [pointer, setPointer] = useState<Point | null>(null);
  const [drag, setDrag] = useState<Drag | null>(null);
  const range = read(settings.range);

  const locate = (point: Point): Point & { time: number; thread: number | undefined } => {
    const bounds = canvas.current?.getBoundingClientRect() ?? { left: 0, top: 0 };
    const [x, y] = [clamp(point.x - bounds.left, 0, axis.width), point.y - bounds.top];
    const lane = Math.floor((y - headHeight(profile) + top) / laneHeight(profile));
    const time = Math.round(axis.timeAt(x));
    return {
      x,
      y,
      time,
      thread: y >= headHeight(profile) ? picture.lanes.threadAt(lane, time) : undefined,
    };
  };
  const pointOf = ({ clientX: x, clientY: y }: MouseEvent): Point => ({ x, y });
  const edgeNear = (x: number): number =>
    range.findIndex((time) => Math.abs(axis.x(time) - x) <= EDGE_REACH);
  const dragged = (time: number): number[] =>
    drag?.hasMoved ? [drag.anchor, time].sort((a, b) => a - b) : range;

  const onPointerDown = (event: PointerEvent): void => {
    if (event.button !== 0) return;
    const { x, time } = locate(pointOf(event));
    const edge = edgeNear(x);
    canvas.current?.setPointerCapture(event.pointerId);
    setDrag({ anchor: edge < 0 ? time : range[1 - edge], startX: event.clientX, hasMoved: false });
  };
  const onPointerMove = (event: PointerEvent): void => {
    setPointer(pointOf(event));
    if (drag && Math.abs(event.clientX - drag.startX) >= LEAST_DRAG)
      setDrag({ ...drag, hasMoved: true });
  };
  const onPointerUp = (event: PointerEvent): void => {
    const { time } = locate(pointOf(event));
    if (drag?.hasMoved) go(settings.range.to(dragged(time)));
    else if (drag && (time < range[0] || time > range[1])) go(settings.range.to([]));
    setDrag(null);
  };
  const selectSpot = (event: MouseEvent): void => {
    const { time, thread, y } = locate(pointOf(event));
    const below = ((y - headHeight(profile) + top) % laneHeight(profile)) - REGIONS_TOP;
    const instance = thread ? regionDrawnAt(profile, thread, time, below) : undefined;
    const { wait, span } = thread ? spotAt(profile, thread, time) : {};
    const [waits, spans] = [waitsOf(profile), spansOf(profile)];
    const { call } = thread ? mpiSpotAt(profile, thread, time) : {};
    const row = instance ?? call;
    if (row !== undefined) {
      const { end, length } = instance === undefined ? stepsOf(profile) : regionSpansOf(profile);
      go(settings.range.to([end[row] - length[row], end[row]]));
    } else if (wait !== undefined)
      go(settings.range.to([waits.end[wait] - waits.length[wait], waits.end[wait]]));
    else if (span !== undefined)
      go(settings.range.to([spans.start[span], spans.start[span] + spans.length[span]]));
  };
  const onWheel = (event: WheelEvent): void => {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey)
      onZoom(Math.exp(event.deltaY * ZOOM_PER_WHEEL_PIXEL), locate(pointOf(event)).time);
    else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY))
      onPan(sideways * axis.nsPerPixel);
    else return;
    event.preventDefault();
  };

  const at = pointer && locate(pointer);
  const shown = at ? dragged(at.time) : range;
  const track =
    at && at.y < headHeight(profile) ? Math.floor((at.y - RULER_HEIGHT) / TRACK_HEIGHT) : -1;
  const message = at && at.y >= headHeight(profile) ? messageAt(picture, at.x, at.y) : undefined;
  const values = track >= 0 ? curves.at(track)?.values : undefined;
  const value = at ? values?.at(Math.floor((at.x / axis.width) * values.length)) : undefined;
  return (
    <div class="plot" style={{ height: px(height) }}>
      <canvas
        ref={canvas}
        style={{ cursor: at && edgeNear(at.x) >= 0 ? "ew-resize" : "crosshair" }}
        {...{ onPointerDown, onPointerMove, onPointerUp, onWheel }}
        onPointerCancel={() => setDrag(null)}
        onPointerLeave={() => setPointer(null)}
        onDblClick={selectSpot}
      />
      {shown.length > 0 && <Shade picture={picture} range={shown} />}
      {at && <div class="hairline" style={{ left: px(at.x) }} />}
      {at && !drag?.hasMoved && (
        <Tooltip at={pointer}>
          <span class="faint when">{format.moment(at.time, axis.nsPerPixel)}</span>
          {message !== undefined && <MessageFacts message={message} />}
          {message === undefined && at.thread && (
            <SpotFacts thread={at.thread} time={at.time} nsPerPixel={axis.nsPerPixel} />
          )}
          {value !== undefined && <strong>{tracksOf(profile)[track].describe(value)}</strong>}
        </Tooltip>
      )}
    </div>
  );
}

/** Rows by columns of coloured cells. Dragging zooms. It needs nothing of the viewer but its style
 * sheets, so the live page has it too. */
import type { ComponentChildren, CSSProperties } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Point, Tooltip } from "../ui/controls";
import { clamp, onKeys, px, useCanvas, useViewport } from "../ui/hooks";
import { type Area, Band, type Block, Blocks, type Cells, type Stretch } from "./blocks";
import { type HeatAxis, LABEL_HEIGHT, LABEL_WIDTH, paintHeatMap, RAMPS, type Scale } from "./paint";

const END_MARGIN = 12;
const LEAST_DRAG = 4;
const TALLEST_ROW = 22;
const LARGEST_SQUARE = 72;
/** Until the width is known. */
const NO_CELLS: Cells = { rows: 0, columns: 0, visit: () => {} };

interface Props {
  label: string;
  /** They are gathered again whenever this is another object. */
  cells: Cells;
  scale: Scale;
  rows: HeatAxis;
  columns: HeatAxis;
  /** The most pixels that the rows may take. */
  height: number;
  isSquare?: boolean;
  /** What the coldest and the hottest colour stand for, given the blocks' amounts. */
  legend: (least: number, most: number) => [cold: string, hot: string];
  /** What a block is where it has that many rows, if not their sum. */
  crowding?: (rows: number) => string;
  /** The tooltip. */
  describe: (block: Block) => ComponentChildren;
  onChoose?: (block: Block) => void;
  /** To be outlined. */
  chosen?: Area;
  /** It is painted again when this changes. */
  theme: string;
}

/** A block's row and column. */
type Spot = [row: number, column: number];

/** As many cells as `stretch` has, where there are that many. */
function within([from, to]: Stretch, cells: number): Stretch {
  const start = clamp(from, 0, cells - (to - from));
  return [start, Math.min(start + to - from, cells)];
}

function scaledAround(band: Band, block: number, factor: number): Stretch {
  const count = Math.ceil((band.to - band.from) * factor);
  const from = band.cellsOf(block)[0] - Math.floor(count / 2);
  return [from, from + count];
}

function useBlocks({ cells, height, isSquare }: Props, zoom: Area | null, room: number): Blocks {
  const [rows, columns] = (["rows", "columns"] as const).map((side) =>
    within(zoom?.[side] ?? [0, cells[side] || 1], cells[side] || 1),
  );
  const [down, across] = [rows[1] - rows[0], columns[1] - columns[0]];
  const width = Math.max(room - LABEL_WIDTH - END_MARGIN, 1);
  const side = Math.min(width, height, Math.max(down, across) * LARGEST_SQUARE);
  const lengths = isSquare ? [side, side] : [Math.min(height, down * TALLEST_ROW), width];
  return useMemo(
    () =>
      new Blocks(
        room ? cells : NO_CELLS,
        new Band(rows, lengths[0]),
        new Band(columns, lengths[1]),
      ),
    [cells, room > 0, ...rows, ...columns, ...lengths],
  );
}

function Outline(props: { blocks: Blocks; area: Area; kind: string }): ComponentChildren {
  const [[top, bottom], [left, right]] = (["rows", "columns"] as const).map((side) => {
    const band = props.blocks[side];
    return props.area[side].map((cell) => clamp(band.pixelOf(cell), 0, band.length));
  });
  const style: CSSProperties = {
    left: px(LABEL_WIDTH + left),
    top: px(LABEL_HEIGHT + top),
    width: px(right - left),
    height: px(bottom - top),
  };
  return right > left && bottom > top && <div class={`outline ${props.kind}`} style={style} />;
}

function Key({ map, blocks }: { map: Props; blocks: Blocks }): ComponentChildren {
  const [cold, hot] = map.legend(blocks.least, blocks.most);
  const ramp = RAMPS[map.scale];
  const gradient = `linear-gradient(to right, ${ramp.map((name) => `var(--${name})`).join()})`;
  const { rows, columns } = blocks;
  const sum = `Each block is ${map.isSquare ? `${rows.step} × ${columns.step} cells` : `${rows.step} rows`}.`;
  return (
    <>
      <span class="ramp">
        {cold !== hot && cold}
        <span style={{ background: cold === hot ? `var(--${ramp[2]})` : gradient }} />
        {hot}
      </span>
      {rows.step > 1 && <span>{map.crowding?.(rows.step) ?? sum} Drag to zoom in.</span>}
    </>
  );
}

export function HeatMap(props: Props): ComponentChildren {
  const { label, cells, scale, rows, columns, describe, onChoose, chosen, theme } = props;
  const [ref, viewport] = useViewport();
  const [zoom, setZoom] = useState<Area | null>(null);
  const [pointer, setPointer] = useState<Point | null>(null);
  const [pressed, setPressed] = useState<Point | null>(null);
  const [cursor, setCursor] = useState<Spot | null>(null);
  const blocks = useBlocks(props, zoom, viewport.width);
  const size = {
    width: LABEL_WIDTH + blocks.columns.length + END_MARGIN,
    height: LABEL_HEIGHT + blocks.rows.length + 6,
  };
  const picture = { blocks, scale, rows, columns };
  const canvas = useCanvas(size, (painter) => paintHeatMap(painter, picture), [blocks, theme]);

  const origin = (): Point => {
    const { left = 0, top = 0 } = canvas.current?.getBoundingClientRect() ?? {};
    return { x: left + LABEL_WIDTH, y: top + LABEL_HEIGHT };
  };
  const spotAt = ({ x, y }: Point): Spot => [
    blocks.rows.blockAt(y - origin().y),
    blocks.columns.blockAt(x - origin().x),
  ];
  const inSight = ([row, column]: Spot): Spot => [
    clamp(row, 0, blocks.rows.blocks - 1),
    clamp(column, 0, blocks.columns.blocks - 1),
  ];
  const spot = pointer ? spotAt(pointer) : cursor && inSight(cursor);
  const block = spot && blocks.at(...spot);
  const hasMoved =
    pressed && pointer && Math.hypot(pointer.x - pressed.x, pointer.y - pressed.y) >= LEAST_DRAG;
  const dragged = hasMoved &&
    spot && {
      rows: blocks.rows.cellsOf(spotAt(pressed)[0], spot[0]),
      columns: blocks.columns.cellsOf(spotAt(pressed)[1], spot[1]),
    };

  const [row, column] = spot ?? [0, 0];
  const move = (down: number, across: number) => () => {
    setPointer(null);
    setCursor(inSight(spot ? [row + down, column + across] : [0, 0]));
  };
  const zoomBy = (factor: number) => () =>
    setZoom({
      rows: scaledAround(blocks.rows, row, factor),
      columns: scaledAround(blocks.columns, column, factor),
    });
  const onKeyDown = onKeys({
    ...{ ArrowUp: move(-1, 0), ArrowDown: move(1, 0) },
    ...{ ArrowLeft: move(0, -1), ArrowRight: move(0, 1) },
    ...{ "+": zoomBy(0.5), "=": zoomBy(0.5), "-": zoomBy(2), "0": () => setZoom(null) },
    Enter: () => block && onChoose?.(block),
  });
  const onPointerDown = (event: PointerEvent): void => {
    if (event.button !== 0) return;
    canvas.current?.setPointerCapture(event.pointerId);
    setPressed({ x: event.clientX, y: event.clientY });
    setPointer({ x: event.clientX, y: event.clientY });
  };
  const onPointerUp = (): void => {
    if (dragged) setZoom(dragged);
    else if (pressed && block) onChoose?.(block);
    setPressed(null);
  };
  const cornerOf = (area: Area): Point => ({
    x: origin().x + blocks.columns.pixelOf(area.columns[1]),
    y: origin().y + blocks.rows.pixelOf(area.rows[1]),
  });
  const isZoomed = (["rows", "columns"] as const).some(
    (side) => blocks[side].to - blocks[side].from < cells[side],
  );
  return (
    <div ref={ref} class="cell-map" role="group" aria-label={label}>
      <canvas
        ref={canvas}
        tabIndex={0}
        role="img"
        aria-label={label}
        {...{ onKeyDown, onPointerDown, onPointerUp }}
        onPointerMove={({ clientX: x, clientY: y }) => setPointer({ x, y })}
        onPointerLeave={() => setPointer(null)}
        onPointerCancel={() => setPressed(null)}
        onBlur={() => setCursor(null)}
      />
      {chosen && <Outline blocks={blocks} area={chosen} kind="chosen" />}
      {dragged && <Outline blocks={blocks} area={dragged} kind="dragged" />}
      {block && !dragged && (
        <>
          <Outline blocks={blocks} area={block} kind="" />
          <Tooltip at={pointer ?? cornerOf(block)}>{describe(block)}</Tooltip>
        </>
      )}
      <footer style={{ paddingLeft: px(LABEL_WIDTH) }}>
        <Key map={props} blocks={blocks} />
        {isZoomed && (
          <button class="button" onClick={() => setZoom(null)}>
            Zoom out
          </button>
        )}
      </footer>
    </div>
  );
}

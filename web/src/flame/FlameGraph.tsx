import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { CallNode } from "../analysis/call-tree";
import type { Selection } from "../analysis/selection";
import { Facts, type Point, Tooltip } from "../ui/controls";
import * as format from "../ui/format";
import { functionKeys, amountAndShare } from "../ui/FunctionDetail";
import { onKeys, px, reveal, useCanvas, useViewport } from "../ui/hooks";
import { useViewer } from "../ui/viewer";
import { type Box, boxAt, layOut, ROW_HEIGHT } from "./layout";
import { paintFlame, rootLabel } from "./paint";

// Rows are laid out in steps, somewhat beyond those in sight.
const DEPTH_STEP = 32;

interface Props {
  selection: Selection;
  zoomed: CallNode;
  cursor: CallNode;
  matches: Uint8Array | null;
  isInverted: boolean;
  onZoom: (node: CallNode) => void;
  onCursor: (node: CallNode) => void;
}

function BoxFacts({ box, selection, zoomed, isInverted }: Props & { box: Box }): ComponentChildren {
  const { node } = box;
  const { profile } = selection;
  if (!node) return <>Calls that are each too narrow to draw. Zoom in to see them.</>;
  if (!node.parent) return <strong>{rootLabel(selection)}</strong>;
  const where = [
    profile.moduleOf(node.fn).name,
    format.place(profile, profile.definitionOf(node.fn)),
  ];
  return (
    <>
      <strong class="name">{profile.names[node.fn]}</strong>
      <p class="faint">{where.filter(Boolean).join(" · ")}</p>
      <Facts
        facts={{
          [isInverted ? "Self" : "Total"]: amountAndShare(selection, node.amount),
          ...(!isInverted && { Self: amountAndShare(selection, node.own) }),
          "Of the zoom":
            zoomed.parent && node.depth > zoomed.depth && format.share(node.amount / zoomed.amount),
        }}
      />
    </>
  );
}

export function FlameGraph(props: Props): ComponentChildren {
  const { selection, zoomed, cursor, matches, onZoom, onCursor } = props;
  const viewer = useViewer();
  const [ref, viewport] = useViewport();
  const { width, height, top } = viewport;
  const lowest = Math.max((top + height) / ROW_HEIGHT, cursor.depth, zoomed.depth);
  const depth = (Math.ceil(lowest / DEPTH_STEP) + 1) * DEPTH_STEP;
  const rows = useMemo(() => layOut(zoomed, width, depth), [zoomed, width, depth]);
  const canvas = useCanvas(
    viewport,
    (painter) => paintFlame(painter, { selection, rows, zoomed, matches, top }),
    [rows, matches, top, viewer.theme],
  );
  useLayoutEffect(() => {
    reveal(ref.current, (cursor.depth - 1) * ROW_HEIGHT, (cursor.depth + 2) * ROW_HEIGHT);
  }, [cursor]);

  const [pointer, setPointer] = useState<Point | null>(null);
  const boxUnder = (point: Point): Box | undefined => {
    const bounds = canvas.current?.getBoundingClientRect();
    return bounds && boxAt(rows, point.x - bounds.left, point.y - bounds.top + top);
  };
  const hovered = pointer && boxUnder(pointer);

  const row = rows.at(cursor.depth)?.filter((box) => box.node) ?? [];
  const index = row.findIndex((box) => box.node === cursor);
  const moveTo = (node: CallNode | null | undefined) => () => node && onCursor(node);
  const onKeyDown = onKeys({
    ArrowUp: moveTo(cursor.parent),
    ArrowDown: moveTo(rows.at(cursor.depth + 1)?.find((box) => box.node?.parent === cursor)?.node),
    ArrowLeft: moveTo(index > 0 ? row[index - 1].node : null),
    ArrowRight: moveTo(row.at(index + 1)?.node),
    Enter: () => onZoom(cursor),
    Backspace: () => onZoom(zoomed.parent ?? zoomed),
    ...(cursor.parent && functionKeys(viewer, selection, cursor.fn)),
  });
  const outline = (kind: string, box: Box, level: number): ComponentChildren => (
    <div
      class={`outline ${kind}`}
      style={{
        left: px(box.x),
        top: px(level * ROW_HEIGHT),
        width: px(Math.max(box.width - 1, 2)),
      }}
    />
  );

  return (
    <div
      ref={ref}
      class="flame"
      role="application"
      aria-label="Flame graph"
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      <div style={{ height: px(Math.max(rows.length * ROW_HEIGHT, height)) }}>
        <canvas
          ref={canvas}
          style={{ cursor: hovered?.node ? "pointer" : "default" }}
          onPointerMove={({ clientX: x, clientY: y }) => setPointer({ x, y })}
          onPointerLeave={() => setPointer(null)}
          onClick={({ clientX: x, clientY: y }) => {
            const node = boxUnder({ x, y })?.node;
            if (node) onZoom(node);
          }}
        />
        {index >= 0 && cursor.parent && outline("cursor", row[index], cursor.depth)}
        {hovered?.node && outline("hover", hovered, hovered.node.depth)}
      </div>
      {hovered && (
        <Tooltip at={pointer}>
          <BoxFacts {...props} box={hovered} />
        </Tooltip>
      )}
    </div>
  );
}

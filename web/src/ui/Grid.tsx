/** Rows under a heading, with a cursor. Only the rows in sight exist, so there may be millions. */
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect } from "preact/hooks";
import { type Column, formatValue } from "./columns";
import * as format from "./format";
import { clamp, onKeys, px, reveal, rowsInSight, useViewport } from "./hooks";
import { Swatch } from "./names";

const ROW_HEIGHT = 26;
const HEAD_HEIGHT = 30;

export interface Order {
  column: string;
  isAscending: boolean;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  /** An index, or -1. */
  cursor: number;
  onCursor: (row: Row) => void;
  onOpen?: (row: Row) => void;
  /** Further keys, for the row at the cursor. */
  keys?: (row: Row) => Record<string, () => void>;
  order?: Order;
  onSort?: (column: Column<Row>) => void;
  /** Makes it a tree. */
  branch?: (row: Row) => { level: number; isOpen: boolean | undefined };
  isFaint?: (row: Row) => boolean;
  empty?: ComponentChildren;
}

function Heading<Row>(props: Props<Row> & { column: Column<Row> }): ComponentChildren {
  const { column, order, onSort } = props;
  const direction = order?.isAscending ? "ascending" : "descending";
  return (
    <div
      role="columnheader"
      class={`cell ${column.type} ${column.hasBar ? "with-bar" : ""}`}
      title={column.hint}
      aria-sort={order?.column === column.name ? direction : undefined}
    >
      {column.swatch && <Swatch colour={column.swatch} />}
      {onSort ? <button onClick={() => onSort(column)}>{column.heading}</button> : column.heading}
    </div>
  );
}

function Cell<Row>({ column, row }: { column: Column<Row>; row: Row }): ComponentChildren {
  const value = column.value(row);
  const { type } = column;
  const exact =
    typeof value === "number" &&
    (type === "time" || type === "bytes" || type === "count") &&
    format.exact(type, value);
  return (
    <div
      role="gridcell"
      class={`cell ${column.type} ${value || (value === 0 && type === "id") ? "" : "nothing"}`}
      title={exact || (typeof value === "string" ? value : undefined)}
      data-column={column.name}
      data-value={JSON.stringify(value)}
    >
      {column.show ? column.show(row) : formatValue(column.type, value)}
    </div>
  );
}

export function Grid<Row>(props: Props<Row>): ComponentChildren {
  const { label, columns, rows, cursor, onCursor, onOpen, branch } = props;
  const [ref, viewport] = useViewport();
  const id = useId();
  useLayoutEffect(() => {
    const top = Math.max(cursor, 0) * ROW_HEIGHT;
    reveal(ref.current, top, top + ROW_HEIGHT + HEAD_HEIGHT);
  }, [cursor]);

  const moveTo = (index: number) => () => onCursor(rows[clamp(index, 0, rows.length - 1)]);
  const page = Math.floor(viewport.height / ROW_HEIGHT) - 2;
  const onKeyDown = (event: KeyboardEvent): void => {
    if (rows.length === 0) return;
    // These two press a heading that has the focus.
    if (event.target !== ref.current && ["Enter", " "].includes(event.key)) return;
    if (event.key.startsWith("Arrow")) ref.current?.focus();
    onKeys({
      ...{ ArrowDown: moveTo(cursor + 1), ArrowUp: moveTo(cursor - 1) },
      ...{ PageDown: moveTo(cursor + page), PageUp: moveTo(cursor - page) },
      ...{ Home: moveTo(0), End: moveTo(Infinity) },
      ...(cursor >= 0 && { Enter: () => onOpen?.(rows[cursor]), ...props.keys?.(rows[cursor]) }),
    })(event);
  };
  const usualWidth = (column: Column<Row>): string =>
    column.type === "text" ? "minmax(90px, 1fr)" : "88px";
  const tracks = columns.map((column) => column.width ?? usualWidth(column)).join(" ");

  return (
    <div
      ref={ref}
      role={branch ? "treegrid" : "grid"}
      class="grid"
      style={{ "--tracks": tracks }}
      tabIndex={0}
      aria-label={label}
      aria-rowcount={rows.length + 1}
      aria-activedescendant={cursor >= 0 ? `${id}-${cursor}` : undefined}
      onKeyDown={onKeyDown}
    >
      <div role="row" class="row head" style={{ height: px(HEAD_HEIGHT) }}>
        {columns.map((column) => (
          <Heading key={column.name} {...props} column={column} />
        ))}
      </div>
      <div role="rowgroup" class="rows" style={{ height: px(rows.length * ROW_HEIGHT) }}>
        {rowsInSight(viewport, ROW_HEIGHT, rows.length).map((index) => (
          <div
            key={index}
            id={`${id}-${index}`}
            role="row"
            class={`row ${props.isFaint?.(rows[index]) ? "faint" : ""}`}
            style={{ top: px(index * ROW_HEIGHT), height: px(ROW_HEIGHT) }}
            aria-rowindex={index + 2}
            aria-selected={index === cursor}
            aria-level={branch?.(rows[index]).level}
            aria-expanded={branch?.(rows[index]).isOpen}
            onClick={moveTo(index)}
            onDblClick={() => onOpen?.(rows[index])}
          >
            {columns.map((column) => (
              <Cell key={column.name} column={column} row={rows[index]} />
            ))}
          </div>
        ))}
      </div>
      {rows.length === 0 && props.empty}
    </div>
  );
}

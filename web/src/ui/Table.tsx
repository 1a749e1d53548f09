/** A grid that can be sorted and searched, and whose chosen row is kept in the address. */
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { matcher } from "../analysis/search";
import type { Column } from "./columns";
import { Grid, type Order } from "./Grid";
import { NoRows } from "./messages";
import { settings, useViewer } from "./viewer";

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  /** Most important first. */
  rows: Row[];
  /** Names a row under any filter. */
  keyOf: (row: Row) => string | number;
  /** For a table beside the panel's main one: it ignores the search and keeps its own cursor. */
  isAside?: boolean;
  onOpen?: (row: Row) => void;
  keys?: (row: Row) => Record<string, () => void>;
  isFaint?: (row: Row) => boolean;
  /** What to say where there are no rows. */
  nothing: string;
  /** Shown next to the table, for the row at the cursor. */
  detail?: (row: Row) => ComponentChildren;
}

function sorted<Row>(rows: Row[], column: Column<Row> | undefined, order?: Order): Row[] {
  if (!column) return rows;
  const sign = order?.isAscending ? 1 : -1;
  return rows
    .map((row) => ({ row, value: column.value(row) ?? (column.type === "text" ? "" : -1) }))
    .sort((a, b) => sign * (Number(a.value > b.value) - Number(a.value < b.value)))
    .map(({ row }) => row);
}

export function useArrangedRows<Row>(
  rows: Row[],
  columns: Column<Row>[],
  search: string,
): { rows: Row[]; order?: Order; onSort: (column: Column<Row>) => void } {
  const [order, setOrder] = useState<Order>();
  const arranged = useMemo(() => {
    const matches = matcher(search);
    const texts = columns.filter((column) => column.type === "text");
    const isFound = (row: Row): boolean =>
      texts.some((column) => matches(String(column.value(row) ?? "")));
    const by = columns.find((column) => column.name === order?.column);
    return sorted(search.trim() ? rows.filter(isFound) : rows, by, order);
  }, [rows, search, order]);
  const onSort = ({ name, type }: Column<Row>): void =>
    setOrder({
      column: name,
      isAscending: order?.column === name ? !order.isAscending : type === "text",
    });
  return { rows: arranged, order, onSort };
}

export function Table<Row>(props: Props<Row>): ComponentChildren {
  const { keyOf, isAside, detail } = props;
  const { read, adjust } = useViewer();
  const [ownKey, setOwnKey] = useState("");
  const arranged = useArrangedRows(props.rows, props.columns, isAside ? "" : read(settings.search));
  const { rows } = arranged;
  const chosen = isAside ? ownKey : read(settings.row);
  const found = useMemo(
    () => (chosen ? rows.findIndex((row) => String(keyOf(row)) === chosen) : -1),
    [rows, chosen],
  );
  const cursor = found < 0 && !isAside && rows.length > 0 ? 0 : found;
  const choose = (key: string): void => (isAside ? setOwnKey(key) : adjust(settings.row.to(key)));

  const grid = (
    <Grid
      {...props}
      {...arranged}
      cursor={cursor}
      onCursor={(row) => choose(String(keyOf(row)))}
      empty={isAside ? <p class="remark">{props.nothing}</p> : <NoRows text={props.nothing} />}
    />
  );
  if (!detail) return grid;
  return (
    <div class="split">
      {grid}
      {cursor >= 0 && detail(rows[cursor])}
    </div>
  );
}

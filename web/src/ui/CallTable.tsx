/** A call tree as rows that open and close, with the chosen function's detail beside it. */
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { CallNode } from "../analysis/call-tree";
import type { Selection } from "../analysis/selection";
import { type Column, functionColumn, moduleColumn } from "./columns";
import { FunctionDetail, functionKeys } from "./FunctionDetail";
import { Grid } from "./Grid";
import { px } from "./hooks";
import { Icon } from "./Icon";
import { NoRows } from "./messages";
import { FunctionName } from "./names";
import { settings, useViewer } from "./viewer";

// A long chain of calls would leave no room for names, so an only child indents less.
const FORK_INDENT = 16;
const CHAIN_INDENT = 6;
const MOST_INDENT = 320;
const MOST_OPENED_AT_ONCE = 2000;

export interface Outline {
  root: CallNode;
  shows?: (node: CallNode) => boolean;
  startsOpen: (node: CallNode) => boolean;
}

export interface TreeRow {
  node: CallNode;
  parent: TreeRow | null;
  indent: number;
  /** Undefined for a leaf. */
  isOpen: boolean | undefined;
}

/** What the user opened or closed, by path of functions, so that it outlasts a change of filter. */
interface Choices {
  isOpen?: boolean;
  below: Map<number, Choices>;
}

function choicesAt(choices: Choices, path: number[]): Choices {
  return path.reduce((at, fn) => {
    const next = at.below.get(fn) ?? { below: new Map() };
    at.below.set(fn, next);
    return next;
  }, choices);
}

function flatten({ root, shows, startsOpen }: Outline, choices: Choices): TreeRow[] {
  const rows: TreeRow[] = [];
  const pending: [TreeRow, Choices | undefined][] = [];
  const queueChildren = (of: CallNode, parent: TreeRow | null, above?: Choices): void => {
    const children = shows ? of.children.filter(shows) : of.children;
    const indent = parent ? parent.indent + (children.length > 1 ? FORK_INDENT : CHAIN_INDENT) : 0;
    for (const node of children.toReversed()) {
      const own = above?.below.get(node.fn);
      const isOpen = node.amount > node.own ? (own?.isOpen ?? startsOpen(node)) : undefined;
      pending.push([{ node, parent, indent, isOpen }, own]);
    }
  };
  queueChildren(root, null, choices);
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [row, own] = next;
    rows.push(row);
    if (row.isOpen) queueChildren(row.node, row, own);
  }
  return rows;
}

/** Opens `node` and then, breadth first, the nodes below it that `goesOn` picks. */
function openFrom(choices: Choices, node: CallNode, goesOn: (node: CallNode) => boolean): void {
  const queue: [CallNode, Choices][] = [[node, choicesAt(choices, node.path)]];
  for (let i = 0; i < queue.length && i < MOST_OPENED_AT_ONCE; i++) {
    const [at, own] = queue[i];
    own.isOpen = true;
    for (const child of at.children.filter(goesOn)) queue.push([child, choicesAt(own, [child.fn])]);
  }
}

const parsePath = (text: string): number[] => (text ? text.split("-").map(Number) : []);

function choicesToShow(path: number[]): Choices {
  const choices = { below: new Map<number, Choices>() };
  let at: Choices = choices;
  for (const fn of path.slice(0, -1)) (at = choicesAt(at, [fn])).isOpen = true;
  return choices;
}

interface Props {
  label: string;
  selection: Selection;
  outline: Outline;
  /** Those between the function and its module. */
  columns: Column<TreeRow>[];
  matches: Uint8Array | null;
}

export function CallTable(props: Props): ComponentChildren {
  const { selection, outline, matches } = props;
  const viewer = useViewer();
  const chosen = viewer.read(settings.row);
  const [held, hold] = useState(() => ({ choices: choicesToShow(parsePath(chosen)) }));
  const rows = useMemo(() => flatten(outline, held.choices), [outline, held]);
  const cursor = useMemo(() => {
    const node = outline.root.descend(parsePath(chosen));
    const index = rows.findIndex((row) => row.node === node);
    return rows.length ? Math.max(index, 0) : -1;
  }, [rows, chosen]);

  const choose = ({ node }: TreeRow): void => viewer.adjust(settings.row.to(node.path.join("-")));
  const open = (
    row: TreeRow,
    goesOn = (node: CallNode) => node.amount === node.parent?.amount,
  ): void => {
    openFrom(held.choices, row.node, goesOn);
    hold({ ...held });
  };
  const close = (row: TreeRow): void => {
    choicesAt(held.choices, row.node.path).isOpen = false;
    hold({ ...held });
  };
  const keys = (row: TreeRow): Record<string, () => void> => ({
    ...functionKeys(viewer, selection, row.node.fn),
    ArrowRight: () => (row.isOpen ? choose(rows.at(cursor + 1) ?? row) : open(row)),
    ArrowLeft: () => (row.isOpen ? close(row) : choose(row.parent ?? row)),
    "*": () => open(row, () => true),
  });

  const fnOf = (row: TreeRow): number => row.node.fn;
  const show = (row: TreeRow): ComponentChildren => (
    <span
      class={`branch ${matches?.[row.node.fn] ? "match" : ""}`}
      style={{ paddingLeft: px(Math.min(row.indent, MOST_INDENT)) }}
    >
      <span
        class="twisty"
        onClick={() => (row.isOpen ? close(row) : open(row))}
        onDblClick={(event) => event.stopPropagation()}
      >
        {row.isOpen !== undefined && <Icon name="chevron" />}
      </span>
      {row.indent > MOST_INDENT && <span class="tag">{row.node.depth}</span>}
      <FunctionName fn={row.node.fn} />
    </span>
  );
  const { profile } = selection;
  return (
    <div class="split">
      <Grid
        {...{ rows, cursor, keys }}
        label={props.label}
        columns={[
          { ...functionColumn(profile, fnOf), show, width: "minmax(220px, 5fr)" },
          ...props.columns,
          moduleColumn(profile, fnOf),
        ]}
        branch={({ node, isOpen }) => ({ level: node.depth, isOpen })}
        onCursor={choose}
        onOpen={(row) => keys(row).s()}
        empty={<NoRows text={`No ${selection.measure.noun}`} />}
      />
      {cursor >= 0 && <FunctionDetail selection={selection} fn={rows[cursor].node.fn} />}
    </div>
  );
}

/** The call tree as a table, from either end. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { type CallNode, topDown, type TopDownNode } from "../analysis/call-tree";
import { bottomUp } from "../analysis/inverted-tree";
import { findFunctions } from "../analysis/search";
import { tallyFunctions } from "../analysis/tally";
import { CallTable, type TreeRow } from "../ui/CallTable";
import { measuredColumn } from "../ui/columns";
import { Toggle } from "../ui/controls";
import { Footnote } from "../ui/messages";
import { settings, useSelection, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const HOT_PATH_SHARE = 0.1;
const MOST_OPEN_DEPTH = 100;
const LEAST_SHARE_TO_OPEN = 0.0005;

/** By node: whether a match is at or above it, and whether one that has any weight is below. */
function locateMatches({ tree }: TopDownNode, matches: Uint8Array): [Uint8Array, Uint8Array] {
  const { count, parent, fn } = tree.shape;
  const [above, below] = [new Uint8Array(count), new Uint8Array(count)];
  for (let node = 1; node < count; node++) above[node] = above[parent[node]] | matches[fn[node]];
  for (let node = count - 1; node > 0; node--)
    if (tree.total[node] > 0) below[parent[node]] |= below[node] | matches[fn[node]];
  return [above, below];
}

function useMatches(): Uint8Array | null {
  const { profile, read } = useViewer();
  const search = read(settings.search);
  return useMemo(() => findFunctions(profile, search), [profile, search]);
}

function TopDown(): ComponentChildren {
  const folds = useViewer().read(settings.foldsRecursion);
  const selection = useSelection();
  const matches = useMatches();
  const outline = useMemo(() => {
    const root = topDown(selection, folds);
    const isHot = (node: CallNode): boolean =>
      node.amount >= HOT_PATH_SHARE * root.amount &&
      node.depth < MOST_OPEN_DEPTH &&
      node.fn !== node.parent?.fn;
    if (!matches) return { root, startsOpen: isHot };
    const [above, below] = locateMatches(root, matches);
    const index = (node: CallNode): number => (node as TopDownNode).index;
    return {
      root,
      shows: (node: CallNode) => (above[index(node)] | below[index(node)]) === 1,
      startsOpen: (node: CallNode) =>
        !above[index(node)] && node.amount >= LEAST_SHARE_TO_OPEN * root.amount,
    };
  }, [selection, matches, folds]);
  const columns = [
    measuredColumn(selection, "total", ({ node }: TreeRow) => node.amount),
    measuredColumn(selection, "self", ({ node }: TreeRow) => node.own, true),
  ];
  return (
    <>
      <CallTable {...{ selection, outline, columns, matches }} label="Top-down" />
      <footer class="status">
        <Toggle setting={settings.foldsRecursion}>Fold recursion</Toggle>
      </footer>
    </>
  );
}

function BottomUp(): ComponentChildren {
  const selection = useSelection();
  const matches = useMatches();
  const outline = useMemo(
    () => ({
      root: bottomUp(selection),
      shows: (node: CallNode) => node.depth > 1 || !matches || matches[node.fn] === 1,
      startsOpen: () => false,
    }),
    [selection, matches],
  );
  const totalOf = ({ node }: TreeRow): number =>
    node.depth === 1 ? tallyFunctions(selection).total[node.fn] : node.amount;
  const columns = [
    measuredColumn(selection, "self", ({ node }: TreeRow) => node.amount),
    measuredColumn(selection, "total", totalOf, true),
  ];
  return (
    <>
      <CallTable {...{ selection, outline, columns, matches }} label="Bottom-up" />
      <Footnote>
        Open a function to see how much of its Self came by way of each caller. Recursion is folded.
      </Footnote>
    </>
  );
}

const common = { group: "Code", isMeasured: true, searches: "functions" } as const;

export const topDownPanel: Panel = {
  ...common,
  id: "top-down",
  title: "Top-down",
  icon: "down",
  views: ["top-down"],
  Body: TopDown,
};

export const bottomUpPanel: Panel = {
  ...common,
  id: "bottom-up",
  title: "Bottom-up",
  icon: "up",
  views: ["bottom-up"],
  Body: BottomUp,
};

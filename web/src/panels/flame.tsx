import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { type CallNode, topDown } from "../analysis/call-tree";
import { bottomUp } from "../analysis/inverted-tree";
import { findFunctions } from "../analysis/search";
import type { Selection } from "../analysis/selection";
import { tallyBy } from "../analysis/tally";
import { FlameGraph } from "../flame/FlameGraph";
import { flagSetting, numbersSetting } from "../ui/address";
import { Legend, Toggle } from "../ui/controls";
import { FunctionActions, amountAndShare } from "../ui/FunctionDetail";
import { NoRows } from "../ui/messages";
import { CODE_KINDS, codeKinds, FunctionName } from "../ui/names";
import { settings, useSelection, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const inverted = flagSetting("inverted");
/** Paths of functions. Each direction has its own, since a path means another thing in each. */
const zooms = [numbersSetting("zoom"), numbersSetting("inverted-zoom")];
const cursorPath = numbersSetting(settings.row.name);

function describeMatches(selection: Selection, matches: Uint8Array): string {
  const { fn } = selection.profile.frames;
  const amount = tallyBy(selection, 2, (frame) => matches[fn[frame]]).total[1];
  return amount ? `Matches: ${amountAndShare(selection, amount)}` : "No match";
}

function KindLegend(): ComponentChildren {
  const { profile } = useViewer();
  const entries = useMemo(() => {
    const present = new Set<string>(codeKinds(profile).slice(1));
    return Object.fromEntries(Object.entries(CODE_KINDS).filter(([kind]) => present.has(kind)));
  }, [profile]);
  return <Legend entries={entries} />;
}

function Body(): ComponentChildren {
  const { profile, read, go, adjust } = useViewer();
  const selection = useSelection();
  const search = read(settings.search);
  const matches = useMemo(() => findFunctions(profile, search), [profile, search]);
  const found = useMemo(() => matches && describeMatches(selection, matches), [selection, matches]);
  if (selection.amount === 0) return <NoRows text={`No ${selection.measure.noun}`} />;

  const isInverted = read(inverted);
  const zoom = zooms[Number(isInverted)];
  const root = isInverted ? bottomUp(selection) : topDown(selection, read(settings.foldsRecursion));
  const zoomed = root.descend(read(zoom));
  // An empty path leaves the cursor on the zoomed node, so the root goes by a function that is none.
  const chosen = root.descend(read(cursorPath));
  const cursor = read(cursorPath).length ? chosen : zoomed;
  const onZoom = ({ path }: CallNode): void => go(zoom.to(path), cursorPath.to([]));
  return (
    <>
      <FlameGraph
        {...{ selection, zoomed, cursor, matches, isInverted, onZoom }}
        onCursor={({ path }) =>
          adjust(cursorPath.to(path.length ? path : [profile.functions.rows]))
        }
      />
      <footer class="status">
        <Toggle setting={inverted}>Inverted</Toggle>
        {!isInverted && <Toggle setting={settings.foldsRecursion}>Fold recursion</Toggle>}
        {zoomed.parent && (
          <button class="button" onClick={() => onZoom(root)}>
            Reset zoom
          </button>
        )}
        {found && (
          <span class="tag found" role="status" aria-label="Matches">
            {found}
          </span>
        )}
        {cursor.parent ? (
          <span class="chosen" role="status" aria-label="Chosen frame">
            <FunctionName fn={cursor.fn} />
            <span class="faint">{amountAndShare(selection, cursor.amount)}</span>
            <FunctionActions selection={selection} fn={cursor.fn} />
          </span>
        ) : (
          <span class="chosen">
            <KindLegend />
          </span>
        )}
      </footer>
    </>
  );
}

export const flamePanel: Panel = {
  id: "flame",
  title: "Flame graph",
  group: "Code",
  icon: "flame",
  views: [],
  isMeasured: true,
  searches: "functions",
  Body,
};

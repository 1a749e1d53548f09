/** The heaviest functions as boxes, and their calls as arrows. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { findFunctions } from "../analysis/search";
import type { Selection } from "../analysis/selection";
import { tallyFunctions } from "../analysis/tally";
import { countsOf } from "../data/calls";
import { type Arc, heavyCalls } from "../graph/heavy-calls";
import { layOutInLayers, type Spot } from "../graph/layers";
import { flagSetting } from "../ui/address";
import { Toggle } from "../ui/controls";
import * as format from "../ui/format";
import { FunctionDetail, functionKeys } from "../ui/FunctionDetail";
import { onKeys, percent, px } from "../ui/hooks";
import { Footnote, NoRows } from "../ui/messages";
import { FunctionName } from "../ui/names";
import { settings, useSelection, useViewer } from "../ui/viewer";
import type { Panel } from "./panel";

const BOX_WIDTH = 176;
const BOX_HEIGHT = 42;
const LAYER_HEIGHT = 86;
const MARGIN = 16;
const OVERVIEW_ZOOM = 0.6;
const LOOP_ROOM = 56;
// Calls back up run beside those down, so that a pair of functions that call each other shows both.
const UPWARD_SHIFT = 28;

const showsOverview = flagSetting("overview");

const topOf = ({ layer }: Spot): number => MARGIN + layer * LAYER_HEIGHT;

/** An SVG path, and where its label goes. */
function trace(route: Spot[], isOnlyCall: boolean): { path: string; x: number; y: number } {
  const [start] = route;
  if (route.length === 1) {
    const [x, y] = [MARGIN + start.x + BOX_WIDTH / 2, topOf(start) + BOX_HEIGHT / 2];
    return { path: `M${x} ${y - 10}c22 -8 22 28 4 20`, x: x + 20, y };
  }
  const isDown = route[1].layer > start.layer;
  const xOf = (i: number): number =>
    MARGIN + route[i].x + (isDown || (i > 0 && i < route.length - 1) ? 0 : UPWARD_SHIFT);
  const entry = (i: number): number => topOf(route[i]) + (isDown ? -3 : BOX_HEIGHT + 3);
  const exit = (i: number): number => topOf(route[i]) + (isDown ? BOX_HEIGHT : 0);
  let path = `M${xOf(0)} ${exit(0)}`;
  for (let i = 1; i < route.length; i++) {
    const middle = (exit(i - 1) + entry(i)) / 2;
    path += `C${xOf(i - 1)} ${middle} ${xOf(i)} ${middle} ${xOf(i)} ${entry(i)}`;
    if (i < route.length - 1) path += `V${exit(i)}`;
  }
  // Where several arrows meet at a box, their labels go back along them, and so apart.
  const last = route.length - 1;
  const back = isOnlyCall ? 0.08 : 0.5;
  return {
    path,
    x: xOf(last) + (xOf(last - 1) - xOf(last)) * back + 7,
    y: entry(last) + (exit(last - 1) - entry(last)) * (isOnlyCall ? 0.3 : 0.5),
  };
}

function Arrow(props: {
  selection: Selection;
  arc: Arc;
  route: Spot[];
  isChosen: boolean;
  /** No other call leads to its callee, so a label there is not mistaken. */
  isOnlyCall: boolean;
}): ComponentChildren {
  const { selection, arc, route, isChosen } = props;
  const { path, x, y } = trace(route, props.isOnlyCall);
  const amount = format[selection.measure.unit](arc.amount);
  const calls = arc.calls !== undefined && `${format.count(arc.calls)}×`;
  return (
    <g class={`${isChosen ? "chosen" : ""} ${arc.isIndirect ? "indirect" : ""}`}>
      <path
        d={path}
        stroke-width={1 + (4 * arc.amount) / selection.amount}
        marker-end="url(#arrow)"
      />
      <title>{[calls, amount].filter(Boolean).join(" · ")}</title>
      <text x={x} y={y}>
        {(isChosen || props.isOnlyCall) && calls}
      </text>
    </g>
  );
}

function Body(): ComponentChildren {
  const viewer = useViewer();
  const { profile, read, adjust } = viewer;
  const selection = useSelection();
  const { functions, arcs, leftOut } = heavyCalls(selection);
  const layout = useMemo(
    () =>
      layOutInLayers(
        functions.map(
          (_, node) =>
            BOX_WIDTH +
            (arcs.some(({ from, to }) => from === node && to === node) ? 2 * LOOP_ROOM : 0),
        ),
        arcs,
      ),
    [arcs],
  );
  const search = read(settings.search);
  const matches = useMemo(() => findFunctions(profile, search), [profile, search]);
  const chosen = Math.max(functions.indexOf(Number(read(settings.row))), 0);
  const isSmall = read(showsOverview);
  const chosenBox = useRef<HTMLButtonElement>(null);
  useLayoutEffect(
    () => chosenBox.current?.scrollIntoView({ block: "center", inline: "center" }),
    [layout, isSmall],
  );
  if (functions.length === 0) return <NoRows text={`No ${selection.measure.noun}`} />;

  const { self, total } = tallyFunctions(selection);
  const size = {
    width: px(layout.width + 2 * MARGIN + 80),
    height: px(layout.layerCount * LAYER_HEIGHT),
  };
  const inReadingOrder = [...functions.keys()].sort(
    (a, b) =>
      layout.nodes[a].layer - layout.nodes[b].layer || layout.nodes[a].x - layout.nodes[b].x,
  );
  return (
    <>
      <div class="split">
        <div class="call-graph" role="group" aria-label="Call graph">
          <div style={{ ...size, zoom: isSmall ? OVERVIEW_ZOOM : 1 }}>
            <svg style={size} aria-hidden="true">
              <marker
                id="arrow"
                markerUnits="userSpaceOnUse"
                markerWidth="10"
                markerHeight="10"
                refX="6"
                refY="5"
                orient="auto"
              >
                <path d="M0 0 9 5 0 10z" />
              </marker>
              {arcs.map((arc, i) => (
                <Arrow
                  key={i}
                  {...{ selection, arc }}
                  route={layout.routes[i]}
                  isOnlyCall={
                    !arcs.some(
                      (other) => other !== arc && other.to === arc.to && other.from !== other.to,
                    )
                  }
                  isChosen={arc.from === chosen || arc.to === chosen}
                />
              ))}
            </svg>
            {inReadingOrder.map((node) => {
              const fn = functions[node];
              const keys = functionKeys(viewer, selection, fn);
              const calls = countsOf(profile).get(fn)?.calls;
              return (
                <button
                  key={fn}
                  ref={node === chosen ? chosenBox : undefined}
                  class={matches && !matches[fn] ? "lacking" : ""}
                  style={{
                    left: px(MARGIN + layout.nodes[node].x - BOX_WIDTH / 2),
                    top: px(topOf(layout.nodes[node])),
                    width: px(BOX_WIDTH),
                    height: px(BOX_HEIGHT),
                    "--heat": percent(self[fn] / selection.amount),
                  }}
                  aria-pressed={node === chosen}
                  onFocus={() => adjust(settings.row.to(String(fn)))}
                  onClick={() => adjust(settings.row.to(String(fn)))}
                  onDblClick={keys.s}
                  onKeyDown={onKeys({ ...keys, Enter: keys.s })}
                >
                  <FunctionName fn={fn} />
                  <span class="faint">
                    {format.share(self[fn] / selection.amount)} of{" "}
                    {format.share(total[fn] / selection.amount)}
                    {calls !== undefined && ` · ${format.count(calls)}×`}
                  </span>
                </button>
              );
            })}
          </div>
        </div>
        <FunctionDetail selection={selection} fn={functions[chosen]} />
      </div>
      <Footnote>
        <Toggle setting={showsOverview}>Smaller</Toggle>
        Each box has its self share, of its total share
        {countsOf(profile).size > 0 && ", and its calls in the whole run"}.
        {leftOut > 0 &&
          ` ${format.counted(leftOut, "lighter function is", "lighter functions are")} left out; a dashed arrow goes by way of those.`}
      </Footnote>
    </>
  );
}

export const callGraphPanel: Panel = {
  id: "call-graph",
  title: "Call graph",
  group: "Code",
  icon: "graph",
  views: ["call-graph"],
  isMeasured: true,
  searches: "functions",
  Body,
};

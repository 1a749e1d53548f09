/** A lane for each thread under a graph of CPU use. What is selected here filters every panel. */
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { cached } from "../data/cached";
import { callSpansOf } from "../data/calls";
import { endOf, spansOf } from "../data/events";
import { isJob, messagesOf, mpiWaitsOf, rankOfThread } from "../data/mpi";
import { processIdentityOf, type Profile } from "../data/profile";
import { hasKind, regionTotalsOf } from "../data/regions";
import { leftOut, timelineWarnings } from "../mpi/bounds";
import { toRanks } from "../mpi/parts";
import { flagSetting, type Setting } from "../ui/address";
import { IconButton, Legend, Toggle } from "../ui/controls";
import * as format from "../ui/format";
import { clamp, onKeys, px, reveal, useViewport } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { settings, useViewer } from "../ui/viewer";
import { arrangeLanes, idleLanes } from "./arrangement";
import { Axis, windowWithin } from "./axis";
import { type ChooseLane, LaneLabels, threadsAfterChoice } from "./LaneLabels";
import { type Lanes, siteStates, type State, STATES } from "./lanes";
import { chooseMessages } from "./mpi-lanes";
import { headHeight, laneHeight, type Picture, RULER_HEIGHT, TRACK_HEIGHT } from "./paint";
import { Plot } from "./Plot";
import { RangeFields } from "./RangeFields";
import { tracksOf } from "./tracks";
import { chooseWakeUps, type Arrows } from "./wake-ups";

/** Most of a whole machine's threads do next to nothing. */
const putsBusiestFirst = ({ summary }: Profile): Setting<boolean> =>
  flagSetting("busiest", Boolean(summary.scope));
const showsWakeUps = flagSetting("wake-ups", true);
const showsMessages = flagSetting("messages", true);
const showsIdle = flagSetting("idle");
const showsPath = flagSetting("path", true);

const LABEL_WIDTH = 208;
const END_MARGIN = 12;
const LANES_AT_FIRST = 7.5;
const NEIGHBOURS = 3;
const ZOOM_STEP = 2;
const PAN_STEP = 0.15;
const THINNED =
  "Of short and frequent regions, marks and values, only some are drawn. Tables and the region filter cover all.";
const NO_ARROWS: Arrows = { shown: [], inWindow: 0 };

const legendOf = cached((profile: Profile) => {
  const kinds = (["contended", "io"] as const).filter((state) =>
    siteStates(profile).includes(state),
  );
  const present: State[] = ["running", "ready", ...kinds, "blocked"];
  if (isJob(profile)) present.push("mpi");
  if (isJob(profile) && mpiWaitsOf(profile).rows > 0) present.push("mpi-wait");
  const states: Record<string, string> = Object.fromEntries(
    present.map((state) => [state, STATES[state]]),
  );
  states[present[2]] = kinds.length ? `Blocked ${STATES[kinds[0]]}` : "Blocked";
  if (callSpansOf(profile).rows > 0) states.traced = "Traced call";
  if (hasKind(profile, "mark")) states.mark = "Mark";
  return states;
});

interface Window {
  from: number;
  to: number;
  isZoomed: boolean;
  zoom: (factor: number, around?: number) => void;
  pan: (ns: number) => void;
}

function useWindow(): Window {
  const { profile, read, adjust } = useViewer();
  const end = endOf(profile);
  const asked = read(settings.window);
  const [from = 0, to = end] = asked.length ? windowWithin(asked[0], asked[1] - asked[0], end) : [];
  const show = (start: number, length: number): void =>
    adjust(settings.window.to(windowWithin(start, length, end)));
  return {
    from,
    to,
    isZoomed: to - from < end,
    zoom: (factor, around = (from + to) / 2) =>
      show(around - (around - from) * factor, (to - from) * factor),
    pan: (ns) => show(from + ns, to - from),
  };
}

function useLanes(): Lanes {
  const { profile, scope, read } = useViewer();
  const wishes = {
    isBusiestFirst: read(putsBusiestFirst(profile)),
    showsIdle: read(showsIdle),
    needed: idleLanes(profile).size ? [...read(settings.lane), ...scope.filter.threads] : [],
  };
  return useMemo(() => arrangeLanes(scope, wishes), [JSON.stringify([wishes, scope.filter.ranks])]);
}

/** How many of the arrows are drawn, unless all are. */
function Crowding(props: { arrows: Arrows; noun: string; isPart?: boolean }): ComponentChildren {
  const { shown, inWindow } = props.arrows;
  return (
    inWindow > shown.length && (
      <span
        class="cut"
        title="Where they crowd, only the longest wait's is drawn. Zoom in for all."
      >
        {format.count(shown.length)} of {format.count(inWindow)}
        {props.isPart && "+"} {props.noun}
      </span>
    )
  );
}

function Body({ window, arrangement }: { window: Window; arrangement: Lanes }): ComponentChildren {
  const { profile, scope, measure, read, go, adjust } = useViewer();
  const { from, to, zoom, pan } = window;
  const [ref, viewport] = useViewport();
  const [cursor, setCursor] = useState(0);
  const id = useId();
  const lanes = arrangement.threads;
  const width = Math.max(viewport.width - LABEL_WIDTH - END_MARGIN, 1);
  const axis = useMemo(() => new Axis(from, to, width), [from, to, width]);
  const chosen = JSON.stringify([scope.filter.threads, scope.filter.ranks]);
  const curves = useMemo(
    () =>
      viewport.width ? tracksOf(profile).map((track) => track.trace(scope, axis, measure)) : [],
    [chosen, axis, measure],
  );
  const [hasArrows, hasPath] = [read(showsWakeUps), read(showsPath)];
  const wakeUps = useMemo(
    () => (hasArrows ? chooseWakeUps(scope, axis) : NO_ARROWS),
    [chosen, axis, hasArrows],
  );
  const hasMessages = isJob(profile) && read(showsMessages);
  const inSight = [0, viewport.height - headHeight(profile)].map((y) =>
    Math.floor((viewport.top + y) / laneHeight(profile)),
  );
  const messages = useMemo(
    () => (hasMessages ? chooseMessages(scope, axis, arrangement, inSight) : NO_ARROWS),
    [chosen, axis, hasMessages, arrangement, ...inSight],
  );
  const picture = useMemo(
    (): Picture => ({
      scope,
      axis,
      lanes: arrangement,
      top: viewport.top,
      curves,
      wakeUps: wakeUps.shown,
      messages: messages.shown,
      showsPath: hasPath,
    }),
    [curves, wakeUps, messages, arrangement, viewport.top, hasPath, scope.filter.regions.join()],
  );

  const choose: ChooseLane = (lane, modifiers) => {
    const rank = rankOfThread(profile, lanes[lane][lanes[lane].length - 1]);
    if (rank && modifiers.altKey) return go(...toRanks([rank]));
    const pidOf = (thread: number): number => processIdentityOf(profile, thread);
    const threads = modifiers.altKey
      ? lanes.flat().filter((thread) => pidOf(thread) === pidOf(lanes[lane][0]))
      : threadsAfterChoice(lanes, scope.filter.threads, [lane, cursor], modifiers);
    go(settings.threads.to(threads), settings.lane.to(threads.length > 1 ? [lanes[lane][0]] : []));
    setCursor(lane);
  };
  const show = (lane: number): void =>
    reveal(
      ref.current,
      lane * laneHeight(profile),
      headHeight(profile) + (lane + 1) * laneHeight(profile),
    );
  const moveBy = (step: number) => () => {
    const lane = clamp(cursor + step, 0, lanes.length - 1);
    show(lane);
    setCursor(lane);
  };
  const [wanted] = [...read(settings.lane), ...scope.filter.threads];
  useLayoutEffect(() => {
    const lane = arrangement.laneOf[wanted];
    // A rank that was asked for is shown among its neighbours, with whom it mostly talks.
    if (lane >= 0 && isJob(profile) && read(settings.lane).length > 0)
      for (const side of [NEIGHBOURS, -NEIGHBOURS]) show(lane + side);
    if (lane >= 0) show(lane);
    else if (scope.filter.ranks.length > 0) show(0);
  }, [wanted, arrangement, viewport.height > 0]);
  const onKeyDown = onKeys({
    ...{ ArrowUp: moveBy(-1), ArrowDown: moveBy(1) },
    ArrowLeft: () => pan((from - to) * PAN_STEP),
    ArrowRight: () => pan((to - from) * PAN_STEP),
    ...{
      "+": () => zoom(1 / ZOOM_STEP),
      "=": () => zoom(1 / ZOOM_STEP),
      "-": () => zoom(ZOOM_STEP),
    },
    "0": () => adjust(settings.window.to([])),
    " ": () => lanes.length > 0 && choose(cursor, { ctrlKey: true }),
    Enter: () => go(settings.range.to(window.isZoomed ? [from, to] : [])),
  });

  const heightFor = (count: number): number =>
    headHeight(profile) + count * laneHeight(profile) + 4;
  return (
    <div
      ref={ref}
      class="lanes"
      hidden={!read(settings.timelineIsOpen)}
      style={{
        height: `min(${px(heightFor(Math.min(lanes.length, LANES_AT_FIRST)))}, max(30vh, ${px(heightFor(2.5))}))`,
        "--label-width": px(LABEL_WIDTH),
      }}
      role="listbox"
      tabIndex={0}
      aria-label="Threads over time"
      aria-multiselectable
      aria-activedescendant={`${id}-${cursor}`}
      onKeyDown={onKeyDown}
    >
      <div style={{ height: px(Math.max(heightFor(lanes.length), viewport.height)) }}>
        <LaneLabels {...{ lanes, viewport, cursor, id }} onChoose={choose} />
        <div class="pinned">
          <div class="track-labels" style={{ height: px(headHeight(profile)) }}>
            <div class="faint" style={{ height: px(RULER_HEIGHT) }}>
              <Crowding
                arrows={messages}
                noun="messages"
                isPart={leftOut(scope, "mpiMessages") > 0}
              />
              <Crowding arrows={wakeUps} noun="wake-ups" />
            </div>
            {curves.map((curve, i) => (
              <div key={i} style={{ height: px(TRACK_HEIGHT) }}>
                <span class="cut">{curve.title ?? tracksOf(profile)[i].title}</span>
                <span class="faint">
                  {format.number(curve.least ?? 0)} – {tracksOf(profile)[i].describe(curve.most)}
                </span>
              </div>
            ))}
          </div>
          <Plot picture={picture} height={viewport.height} onZoom={zoom} onPan={pan} />
        </div>
      </div>
    </div>
  );
}

export function Timeline(): ComponentChildren {
  const { profile, scope, read, go, adjust } = useViewer();
  const window = useWindow();
  const isOpen = read(settings.timelineIsOpen);
  const { caveat } = spansOf(profile);
  const arrangement = useLanes();
  const gaps = timelineWarnings(scope).join("\n\n");
  return (
    <section class="timeline" aria-label="Timeline">
      <header>
        <button
          class="fold"
          aria-expanded={isOpen}
          onClick={() => adjust(settings.timelineIsOpen.to(!isOpen))}
        >
          <Icon name="chevron" /> Timeline
        </button>
        {isOpen && <Legend entries={legendOf(profile)} />}
        {isOpen && caveat && (
          <span class="tag caution" tabIndex={0} title={caveat} aria-description={caveat}>
            estimated
          </span>
        )}
        {isOpen && gaps && (
          <span class="tag caution" tabIndex={0} title={gaps} aria-description={gaps}>
            not every call
          </span>
        )}
        {isOpen && regionTotalsOf(profile).dropped.some(Boolean) && (
          <span class="tag caution" tabIndex={0} title={THINNED} aria-description={THINNED}>
            not every region
          </span>
        )}
        <span class="spacer" />
        {isOpen && idleLanes(profile).size > 0 && (
          <Toggle setting={showsIdle}>
            {format.counted(idleLanes(profile).size, "idle thread")}
          </Toggle>
        )}
        {isOpen && isJob(profile) && messagesOf(profile).rows > 0 && (
          <Toggle setting={showsMessages}>Messages</Toggle>
        )}
        {isOpen && arrangement.threads.length > LANES_AT_FIRST && (
          <Toggle setting={putsBusiestFirst(profile)}>Busiest first</Toggle>
        )}
        {isOpen && profile.sawCalls("threading") && (
          <>
            <Toggle setting={showsWakeUps}>Wake-ups</Toggle>
            <Toggle setting={showsPath}>
              <span class="path-sample">Critical path</span>
            </Toggle>
          </>
        )}
        <RangeFields />
        {isOpen && (
          <span class="actions">
            <IconButton icon="minus" label="Zoom out" onClick={() => window.zoom(ZOOM_STEP)} />
            <IconButton icon="plus" label="Zoom in" onClick={() => window.zoom(1 / ZOOM_STEP)} />
            <button
              class="button"
              disabled={!scope.hasRange}
              title="Zoom to the selected range"
              onClick={() => go(settings.window.to(scope.filter.range))}
            >
              Fit range
            </button>
            <button
              class="button"
              disabled={!window.isZoomed}
              onClick={() => go(settings.window.to([]))}
            >
              Fit all
            </button>
          </span>
        )}
      </header>
      <Body {...{ window, arrangement }} />
    </section>
  );
}

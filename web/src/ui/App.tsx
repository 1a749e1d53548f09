import type { ComponentChildren } from "preact";
import {
  useEffect,
  useErrorBoundary,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "preact/hooks";
import { findMeasure, offeredMeasures, PATH } from "../analysis/measures";
import { regionFilterWarnings } from "../analysis/regions";
import { Scope } from "../analysis/scope";
import { isJob } from "../data/mpi";
import type { Profile } from "../data/profile";
import { ignoresRegion, regionsOf } from "../data/regions";
import { findPanel, panelsOf } from "../panels";
import type { Panel } from "../panels/panel";
import { Timeline } from "../timeline/Timeline";
import { type Address, useAddress } from "./address";
import { Help } from "./Help";
import { focusRows, onKeys } from "./hooks";
import { Masthead, SideBar } from "./Masthead";
import { Empty, Warnings } from "./messages";
import { useTheme } from "./theme";
import { Toolbar } from "./Toolbar";
import { NO_FILTERS, settings, toView, useViewer, type Viewer, ViewerContext } from "./viewer";

function useScope(profile: Profile, { read }: Address): Scope {
  const filter = {
    range: profile.isTimeless ? [] : read(settings.range),
    threads: read(settings.threads).filter((id) => id < profile.threads.length),
    ranks: isJob(profile) ? read(settings.ranks) : [],
    functions: read(settings.functions).filter((id) => id < profile.functions.rows),
    modules: read(settings.modules).filter((id) => id < profile.modules.length),
    regions: read(settings.regions).filter((id) => id > 0 && id < regionsOf(profile).length),
  };
  return useMemo(() => new Scope(profile, filter), [profile, JSON.stringify(filter)]);
}

function pageKeys(viewer: Viewer, panel: Panel, onHelp: () => void): Record<string, () => void> {
  const { profile, panels, measure, read, go, adjust } = viewer;
  const show = (index: number) => () =>
    go(...toView(panels[(index + panels.length) % panels.length].id));
  const measures = offeredMeasures(profile, measure).filter((each) => !each.lack(profile));
  const next = measures[(measures.indexOf(measure) + 1) % measures.length];
  return {
    ...Object.fromEntries(panels.slice(0, 9).map((_, i) => [i + 1, show(i)])),
    "[": show(panels.indexOf(panel) - 1),
    "]": show(panels.indexOf(panel) + 1),
    "/": () => document.querySelector<HTMLInputElement>(".search input")?.select(),
    r: () => document.querySelector<HTMLInputElement>(".rank-field")?.select(),
    "?": onHelp,
    m: () => panel.isMeasured && go(settings.measure.to(next.id)),
    t: () => adjust(settings.timelineIsOpen.to(!read(settings.timelineIsOpen))),
    Escape: () => go(...(read(settings.search) ? [settings.search.to("")] : NO_FILTERS)),
  };
}

function usePageKeys(keys: Record<string, () => void>): void {
  const latest = useRef(keys);
  latest.current = keys;
  useLayoutEffect(() => {
    addEventListener("keydown", (event) => {
      const { target, key } = event;
      if (target instanceof HTMLSelectElement) return;
      if (!(target instanceof HTMLInputElement) || target.type === "checkbox")
        onKeys(latest.current)(event);
      else if (target.type === "search" && ["Enter", "ArrowDown", "Escape"].includes(key)) {
        if (key === "Escape" && target.value) return;
        event.preventDefault();
        focusRows();
      }
    });
  }, []);
}

const NOT_BY_REGION = "The region filter does not apply here: this is not recorded by region.";

/** A panel that cannot follow the region filter says so, and gets the scope without it. */
function WithinRegions({ panel }: { panel: Panel }): ComponentChildren {
  const viewer = useViewer();
  const { profile, scope, measure } = viewer;
  const isIgnored =
    scope.filtersRegions &&
    (panel.views.some((view) => ignoresRegion(profile, view)) ||
      (panel.isMeasured && (measure === PATH || measure.family === "Heap")));
  const wider = useMemo(
    () => isIgnored && new Scope(profile, { ...scope.filter, regions: [] }),
    [scope, isIgnored],
  );
  return (
    <ViewerContext.Provider value={wider ? { ...viewer, scope: wider } : viewer}>
      <Warnings texts={wider ? [NOT_BY_REGION] : regionFilterWarnings(scope)} />
      <panel.Body />
    </ViewerContext.Provider>
  );
}

function PanelBody({ panel }: { panel: Panel }): ComponentChildren {
  const { profile, scope, measure } = useViewer();
  const [fault] = useErrorBoundary((error) => reportError(error)) as [unknown, unknown];
  useLayoutEffect(focusRows, []);
  // What had the focus may just have given way to an empty state, or the other way round.
  // Not at once: the body also has the focus while it passes from one field to the next.
  useEffect(() => {
    if (document.activeElement === document.body) focusRows();
  }, [scope, measure]);
  const lack = panel.lack?.(profile) ?? (panel.isMeasured ? measure.lack(profile) : null);
  if (fault instanceof Error)
    return (
      <Empty
        icon="warning"
        title="This panel failed"
        text={`${fault.message}. \`dwell report\` has the same figures.`}
      />
    );
  if (lack) return <Empty icon={panel.icon} title="Not in this recording" text={lack} />;
  return (
    <>
      {panel.isMeasured && <Warnings texts={measure.warnings?.(scope) ?? []} />}
      <WithinRegions panel={panel} />
    </>
  );
}

export function App({ profile }: { profile: Profile }): ComponentChildren {
  const address = useAddress();
  const scope = useScope(profile, address);
  const [theme, toggleTheme] = useTheme(address);
  const measure = findMeasure(profile, address.read(settings.measure));
  const viewer = useMemo(
    () => ({ ...address, profile, panels: panelsOf(profile), scope, measure, theme }),
    [address, profile, scope, measure, theme],
  );
  const panel = findPanel(profile, address.read(settings.view));
  const [showsHelp, setShowsHelp] = useState(false);
  const onHelp = (): void => setShowsHelp(true);
  usePageKeys(pageKeys(viewer, panel, onHelp));
  return (
    <ViewerContext.Provider value={viewer}>
      <Masthead onHelp={onHelp} onTheme={toggleTheme} />
      <SideBar current={panel} />
      <main>
        {!profile.isTimeless && <Timeline />}
        <Toolbar panel={panel} />
        <div class="panel">
          <PanelBody key={panel.id} panel={panel} />
        </div>
      </main>
      {showsHelp && <Help onClose={() => setShowsHelp(false)} />}
    </ViewerContext.Provider>
  );
}

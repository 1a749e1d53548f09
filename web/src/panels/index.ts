import { cached } from "../data/cached";
import { isWorthOffering, type Profile } from "../data/profile";
import { assemblyPanel } from "./assembly";
import { callGraphPanel } from "./call-graph";
import { bottomUpPanel, topDownPanel } from "./calls";
import { concurrencyPanel } from "./concurrency";
import { countersPanel } from "./counters";
import { cpusPanel } from "./cpus";
import { criticalPathPanel } from "./critical-path";
import { deadlocksPanel } from "./deadlocks";
import { eventsPanel } from "./events";
import { flamePanel } from "./flame";
import { functionsPanel } from "./functions";
import { heapPanels } from "./heap";
import { ioPanel } from "./io";
import { locksPanel } from "./locks";
import { loopsPanel } from "./loops";
import { mixPanel } from "./mix";
import { modulesPanel } from "./modules";
import { mpiBalancePanel } from "./mpi-balance";
import { mpiCallsPanel } from "./mpi-calls";
import { mpiDelaysPanel } from "./mpi-delays";
import { mpiHangsPanel } from "./mpi-hangs";
import { mpiMatrixPanel } from "./mpi-matrix";
import { mpiNodesPanel } from "./mpi-nodes";
import { mpiOverviewPanel } from "./mpi-overview";
import { mpiRanksPanel } from "./mpi-ranks";
import { mpiWaitsPanel } from "./mpi-waits";
import type { Panel } from "./panel";
import { pipelinePanel } from "./pipeline";
import { processesPanel } from "./processes";
import { regionsPanel } from "./regions";
import { reportPanel } from "./report";
import { sourcePanel } from "./source";
import { summaryPanel } from "./summary";
import { threadsPanel } from "./threads";
import { timingsPanel } from "./timings";
import { userRegionsPanel } from "./user-regions";
import { waitsPanel } from "./waits";
import { writesPanel } from "./writes";

const PANELS = [
  summaryPanel,
  mpiHangsPanel,
  mpiOverviewPanel,
  mpiWaitsPanel,
  mpiDelaysPanel,
  mpiCallsPanel,
  mpiMatrixPanel,
  mpiBalancePanel,
  mpiRanksPanel,
  mpiNodesPanel,
  flamePanel,
  bottomUpPanel,
  topDownPanel,
  functionsPanel,
  sourcePanel,
  callGraphPanel,
  modulesPanel,
  userRegionsPanel,
  assemblyPanel,
  loopsPanel,
  mixPanel,
  countersPanel,
  eventsPanel,
  pipelinePanel,
  writesPanel,
  cpusPanel,
  processesPanel,
  threadsPanel,
  concurrencyPanel,
  waitsPanel,
  locksPanel,
  ioPanel,
  criticalPathPanel,
  deadlocksPanel,
  regionsPanel,
  ...heapPanels,
  timingsPanel,
];

/** The build hands this list to the code that makes the page, which leaves these views out. */
export const REDONE_VIEWS = PANELS.flatMap((panel) => (panel.readsReports ? [] : panel.views));

/** Plain tables that have a better place than under More. */
const PLACES: Record<string, Pick<Panel, "title" | "group">> = {
  "region-tree": { title: "Nesting", group: "Annotations" },
  marks: { title: "Marks", group: "Annotations" },
  "user-counters": { title: "Values", group: "Annotations" },
  flat: { title: "Flat profile", group: "Calls" },
  calls: { title: "Counts", group: "Calls" },
  uncounted: { title: "Not counted", group: "Calls" },
  "heap-processes": { title: "By process", group: "Heap" },
};

/** Any view of `dwell report` that has rows and no panel of its own gets a plain table. */
export const panelsOf = cached((profile: Profile): Panel[] => {
  const covered = PANELS.flatMap((panel) => panel.views);
  const others = Object.entries(profile.reports)
    .filter(([view, { rows }]) => !covered.includes(view) && rows.length > 0)
    .map(([view, report]) => ({ ...reportPanel(view, report), ...PLACES[view] }));
  const panels = [...PANELS.filter((panel) => isWorthOffering(profile, panel)), ...others];
  const groups = [...new Set(panels.map(({ group }) => group))];
  return groups.flatMap((name) => panels.filter(({ group }) => group === name));
});

export function findPanel(profile: Profile, name: string): Panel {
  const panels = panelsOf(profile);
  return panels.find((panel) => panel.id === name || panel.views.includes(name)) ?? panels[0];
}

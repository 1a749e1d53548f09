/** What all parts of the page share: the profile, the filters, and the ways to get elsewhere. */
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Measure } from "../analysis/measures";
import type { Scope } from "../analysis/scope";
import { select, type Selection } from "../analysis/selection";
import { endOf } from "../data/events";
import type { Place, Profile } from "../data/profile";
import { parseRanks, type RankList, spellRanks } from "../mpi/rank-list";
import type { Panel } from "../panels/panel";
import {
  type Address,
  type Change,
  flagSetting,
  intervalSetting,
  numbersSetting,
  type Setting,
  textSetting,
} from "./address";

const ranksSetting: Setting<RankList> = {
  name: "ranks",
  parse: (text) => parseRanks(text ?? "") ?? [],
  to: (list) => ["ranks", spellRanks(list) || null],
};

export const settings = {
  view: textSetting("view"),
  measure: textSetting("measure"),
  range: intervalSetting("range"),
  threads: numbersSetting("threads"),
  ranks: ranksSetting,
  functions: numbersSetting("functions"),
  modules: numbersSetting("modules"),
  regions: numbersSetting("regions"),
  /** The part of the run that the timeline shows. */
  window: intervalSetting("window"),
  timelineIsOpen: flagSetting("timeline", true),
  /** A thread whose lane is to be in sight. */
  lane: numbersSetting("lane"),
  foldsRecursion: flagSetting("fold"),
  search: textSetting("search"),
  /** The panel's chosen row, in whatever terms it likes. */
  row: textSetting("row"),
  /** A function, a file and a line. */
  place: numbersSetting("place"),
};

export const NO_FILTERS = (
  ["range", "threads", "ranks", "functions", "modules", "regions"] as const
).map((name) => settings[name].to([]));

export interface Viewer extends Address {
  profile: Profile;
  panels: Panel[];
  scope: Scope;
  measure: Measure;
  theme: string;
}

export const ViewerContext = createContext<Viewer | null>(null);

export function useViewer(): Viewer {
  const viewer = useContext(ViewerContext);
  if (!viewer) throw new Error("a panel was drawn outside the viewer");
  return viewer;
}

export function useSelection(): Selection {
  const { scope, measure } = useViewer();
  return select(scope, measure);
}

/** A search and a chosen row belong to the panel that they were made in. */
export function toView(view: string): Change[] {
  const { search, row, place } = settings;
  return [settings.view.to(view), search.to(""), row.to(""), place.to([])];
}

export function toSource({ fn, file, line }: Place): Change[] {
  return [...toView("source"), settings.place.to([fn, file, line])];
}

/** A function, and perhaps one of its instructions. */
export const chosenCode = numbersSetting(settings.row.name);

/** Without an instruction, to the hottest one. */
export function toAssembly(fn: number, at?: number): Change[] {
  return [...toView("annotate"), chosenCode.to(at ? [fn, at] : [fn])];
}

/** Undefined unless the address has one that this result can have. */
export function readPlace({ profile, read }: Viewer): Place | undefined {
  const asked = read(settings.place);
  const [fn, file, line] = asked;
  const isValid = asked.length === 3 && fn < profile.names.length && file < profile.files.length;
  return isValid ? { fn, file, line } : undefined;
}

export function toCallers(fn: number): Change[] {
  return [...toView("functions"), settings.row.to(String(fn))];
}

/** Shows an interval of one thread on the timeline, with as much again on either side. */
export function toInterval(profile: Profile, thread: number, start: number, end: number): Change[] {
  const margin = end - start;
  return [
    settings.window.to([Math.max(start - margin, 0), Math.min(end + margin, endOf(profile))]),
    settings.timelineIsOpen.to(true),
    settings.lane.to([thread]),
  ];
}

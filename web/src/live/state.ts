/** What the front end answers with (src/ui/monitor/state.c), and asking for it. */
import { useEffect, useState } from "preact/hooks";

/** Bands of `step` ranks, from `first` up to `end`. */
export interface Axis {
  first: number;
  end: number;
  step: number;
  bands: number;
}

/** The first rows of `count`. */
export interface Listing<Row> {
  rows: Row[];
  count: number;
}

export interface Activity {
  ranks: string;
  rank_count: number;
  what: string;
  place: string | null;
  is_in_mpi: boolean;
  longest_ns: number;
}

export interface Node {
  name: string;
  state: "reporting" | "silent" | "finished";
  rank_count: number;
  cpus: number;
  busy: number | null;
  used_bytes: number;
  memory_bytes: number;
  received_per_s: number | null;
  sent_per_s: number | null;
}

export interface Story {
  ranks: string;
  is_cause: boolean;
  state: string;
  call: string | null;
  waits_for: string | null;
  for_ns: number;
  stack: string | null;
}

export interface Stall {
  verdict: "held_up" | "possible_deadlock" | "deadlock";
  headline: string;
  stories: Listing<Story>;
}

/** Of several ranks, it tells of the one that is least in MPI. */
export interface MapRow {
  rank: number;
  node: string | null;
  what: string;
  place: string | null;
  /** Of the time in MPI; -1 where nothing was seen. */
  percents: number[];
}

export interface State {
  command: string;
  phase: "running" | "merging" | "ended";
  exit_status: number;
  result: string | null;
  elapsed_ns: number;
  size: number;
  is_paused: boolean;
  mpi_share: number | null;
  recent_mpi_share: number | null;
  busiest_rank: number;
  busiest_share: number | null;
  calls: number;
  sent_messages: number;
  sent_bytes: number;
  warnings: string[];
  stall: Stall | null;
  activities: Listing<Activity>;
  nodes: Listing<Node>;
  map: {
    ranks: Axis;
    columns: number;
    column_ns: number;
    rows: MapRow[];
  };
  matrix: {
    senders: Axis;
    receivers: Axis;
    cells: [row: number, column: number, messages: number, bytes: number][];
  };
}

/** Which ranks are shown: `count` from `first`, or all if that is 0. */
export interface Focus {
  first: number;
  first_peer: number;
  count: number;
}

export const EVERYTHING: Focus = { first: 0, first_peer: 0, count: 0 };

const INTERVAL_MS = 500;
const PATIENCE_MS = 5000;

async function ask(method: string, path: string, focus?: Focus): Promise<Response> {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(focus ?? {})) query.set(name, String(value));
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const answer = await fetch(`${path}?${query}`, { method, signal });
  if (!answer.ok) throw new Error(await answer.text());
  return answer;
}

/** The next state shows whether it worked. */
export function askForPause(isWanted: boolean): void {
  ask("POST", isWanted ? "pause" : "resume").catch(() => undefined);
}

/** The latest that has come, and whether asking has failed since. */
export function useLiveState(focus: Focus): [state: State | null, isLost: boolean] {
  const [state, setState] = useState<State | null>(null);
  const [isLost, setIsLost] = useState(false);
  const hasEnded = state?.phase === "ended";
  useEffect(() => {
    if (hasEnded) return;
    let [isWanted, timer] = [true, 0];
    const poll = async (): Promise<void> => {
      const next = await ask("GET", "state", focus)
        .then((answer) => answer.json() as Promise<State>)
        .catch(() => null);
      if (!isWanted) return;
      if (next) setState(next);
      setIsLost(!next);
      timer = setTimeout(() => void poll(), INTERVAL_MS);
    };
    void poll();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [focus, hasEnded]);
  return [state, isLost && !hasEnded];
}

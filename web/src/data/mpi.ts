/** An MPI job. Only a result that has one has these tables. A rank's `id` is an index, and its
 * `number` is what MPI calls it. */
import { cached } from "./cached";
import { indexByThread, indexRows } from "./events";
import type { Profile } from "./profile";

export const CLOCKS = ["own", "front end", "messages", "time of day"] as const;
export const ENDINGS = ["running", "finalized", "aborted", "died"] as const;
export const PATTERNS = ["late sender", "late receiver", "collective"] as const;
export const DEEDS = ["none", "send", "receive", "probe", "collective", "put", "get"] as const;
export const NEVER_RETURNED = -1;

export interface Node {
  id: number;
  name: string;
  cpus: number | null;
  memoryBytes: number | null;
  isFinished: boolean;
  clockSource: number;
  clockOffsetNs: number;
  clockDriftPpb: number;
  clockErrorNs: number | null;
}

interface Job {
  nodes: Node[];
  callNames: string[];
  /** False in one node's own result, which has no waits or messages. */
  isMatched: boolean;
}

export interface Rank {
  id: number;
  process: number;
  /** The first of its process. */
  thread: number;
  node: Node;
  /** Which MPI_COMM_WORLD, from 1. */
  world: number;
  number: number;
  name: string;
  size: number;
  ending: (typeof ENDINGS)[number];
  startNs: number;
  endNs: number;
  mpiNs: number;
  pausedNs: number;
}

export const isJob = ({ archive }: Profile): boolean => archive.value("job") !== undefined;
export const jobOf = ({ archive }: Profile): Job => archive.value("job") as Job;

/** By id. Empty without a job. */
export const ranksOf = cached((profile: Profile): Rank[] => {
  if (!isJob(profile)) return [];
  const table = profile.archive.table(
    "ranks",
    ["process", "node", "world", "number", "size", "ending"],
    ["start", "end", "mpi", "paused"],
  );
  const firstThreads = new Map(
    profile.threads.map(({ processId }, id) => [processId, id] as const).reverse(),
  );
  const hasWorlds = table.world.some((world) => world > 1);
  return Array.from(table.process, (process, id) => ({
    id,
    process,
    thread: firstThreads.get(process) ?? 0,
    node: jobOf(profile).nodes[table.node[id]],
    world: table.world[id],
    number: table.number[id],
    name: id
      ? `rank ${table.number[id]}${hasWorlds ? ` of job ${table.world[id]}` : ""}`
      : "various ranks",
    size: table.size[id],
    ending: ENDINGS[table.ending[id]],
    startNs: table.start[id],
    endNs: table.end[id],
    mpiNs: table.mpi[id],
    pausedNs: table.paused[id],
  }));
});

export const ranksInOrder = cached((profile: Profile): Rank[] =>
  ranksOf(profile)
    .slice(1)
    .sort((a, b) => a.world - b.world || a.number - b.number),
);

export function rankOfThread(profile: Profile, thread: number): Rank | undefined {
  const { rank } = profile.threads[thread];
  return rank ? ranksOf(profile)[rank] : undefined;
}

/** By stack, whose time it is: the function by which MPI or the kernel was entered, or its leaf. */
export const stackOwnersOf = cached(({ archive }: Profile) =>
  archive.table("stackOwners", ["fn", "isMpi"]),
);

/** One rank's calls of one function from one stack. Those of all ranks from one line share a
 * `place`, which is one of them. `unfinished` calls are not among `calls`, but their time counts. */
export const mpiSitesOf = cached(({ archive }: Profile) =>
  archive.table(
    "mpiSites",
    ["rank", "stack", "frame", "call", "place"],
    ["calls", "unfinished", "sent", "received", "ns", "longest"],
  ),
);

export const callAt = (profile: Profile, site: number): string =>
  jobOf(profile).callNames[mpiSitesOf(profile).call[site]];

export const rankAt = (profile: Profile, site: number): Rank =>
  ranksOf(profile)[mpiSitesOf(profile).rank[site]];

export const mpiSizesOf = cached(({ archive }: Profile) =>
  archive.table("mpiSizes", ["site"], ["from", "messages", "bytes"]),
);

/** A peer is a rank's number, or -1 in another world. With a get, the data came from it. */
export const pairsOf = cached(({ archive }: Profile) =>
  archive.table("mpiPairs", ["rank", "isGet"], ["peer", "messages", "bytes"]),
);

export const mpiWaitTotalsOf = cached(({ archive }: Profile) =>
  archive.table("mpiWaitTotals", ["site", "lateSite", "pattern"], ["waits", "ns", "longest"]),
);

/** How much of the waiting for a late call passed while its rank was in a function, the longest
 * first. `entry` numbers the MPI function that it had called from there, if any. `frame` is the heaviest
 * line, and `rankFrame` the heaviest before any of the rank's calls. */
export const delaysOf = cached(({ archive }: Profile) =>
  archive.table("mpiDelays", ["lateSite", "frame", "rankFrame", "entry"], ["ns"]),
);

/** The ranks' time in pieces, each rank's in order. A `gap` was not collected. */
export const slicesOf = cached(({ archive }: Profile) =>
  archive.table("mpiSlices", ["rank"], ["end", "length", "gap", "mpi", "calls", "sent"]),
);

export const slicesByRank = cached((profile: Profile) =>
  indexRows(ranksOf(profile).length, slicesOf(profile).rank),
);

export const loadsOf = cached(({ archive }: Profile) =>
  archive.table(
    "nodeLoads",
    ["node"],
    ["end", "length", "gap", "busy", "received", "sent", "used"],
  ),
);

/** The next three are in the order of their ends. A step of no `calls` is a further transfer of the
 * call before it, and one of several is a run of polls, with a `gap` between them in all. Its
 * `transfer` is a deed, which counts at its `postedSite` if it has one. */
export const stepsOf = cached(({ archive }: Profile) =>
  archive.table(
    "mpiSteps",
    ["thread", "site", "transfer", "postedSite"],
    ["end", "length", "calls", "gap", "peer", "sent", "received"],
  ),
);

export const mpiWaitsOf = cached(({ archive }: Profile) =>
  archive.table("mpiWaits", ["thread", "site", "lateSite", "pattern"], ["end", "length"]),
);

export const messagesOf = cached(({ archive }: Profile) =>
  archive.table(
    "mpiMessages",
    ["from", "to", "sendSite", "receiveSite"],
    ["end", "length", "tag", "bytes", "awaited"],
  ),
);

/** The calls and the waits that those tables have no room for, added up over stretches of time. */
export const lesserCallsOf = cached(({ archive }: Profile) =>
  archive.table(
    "lesserCalls",
    ["thread", "site"],
    ["end", "length", "calls", "ns", "sent", "received", "longest"],
  ),
);

export const lesserWaitsOf = cached(({ archive }: Profile) =>
  archive.table(
    "lesserWaits",
    ["thread", "site", "lateSite", "pattern"],
    ["end", "length", "waits", "ns", "longest"],
  ),
);

export const lesserWaitsByThread = cached((profile: Profile) =>
  indexByThread(profile, lesserWaitsOf(profile).thread),
);

/** The first step of each call. */
export const callsByThread = cached((profile: Profile) => {
  const { thread, calls } = stepsOf(profile);
  return indexByThread(
    profile,
    thread.map((id, i) => (calls[i] ? id : 0)),
  );
});

export const mpiWaitsByThread = cached((profile: Profile) =>
  indexByThread(profile, mpiWaitsOf(profile).thread),
);

/** A result, as far as every panel needs it. Ids are indexes, and id 0 is "none". */
import type { Archive, Table } from "./archive";
import { cached } from "./cached";
import type { Report, Summary } from "./report";

export interface Module {
  name: string;
  path: string | null;
  /** Where its names came from; null for a stand-in such as [truncated]. */
  names: string | null;
  remedy: string | null;
  /** The kernel itself, or code that was loaded into it. */
  isKernel: boolean;
}

export interface SourceFile {
  path: string;
  text: string | null;
  warnings: string[];
}

export interface Thread {
  name: string;
  tid: number;
  process: string;
  pid: number;
  /** A process gets a new one at exec. */
  processId: number;
  /** In an MPI job: its node's id, without which a pid may mean several; and its rank's id. */
  node?: number;
  rank?: number;
  startNs: number;
  lifetimeNs: number | null;
  readyNs: number | null;
  blockedNs: number | null;
}

/** A line of one function. */
export interface Place {
  fn: number;
  file: number;
  line: number;
}

export class Profile {
  readonly modules: Module[];
  readonly files: SourceFile[];
  readonly threads: Thread[];
  readonly names: string[];
  readonly signatures: (string | null)[];
  readonly functions: Table<"module" | "file" | "line" | "unnamed">;
  readonly frames: Table<"fn" | "file" | "line" | "library">;
  /** A location's frames are adjacent, outermost first. */
  readonly locations: Table<"first" | "last">;
  /** In depth-first order. */
  readonly stacks: Table<"parent" | "location">;
  readonly reports: Record<string, Report>;
  readonly summary: Summary;
  /** It was imported from sums by stack, so all its samples stand at time 0. */
  readonly isTimeless: boolean;

  constructor(
    readonly archive: Archive,
    /** A second archive, not yet opened: what the first view does not need. */
    readonly annex: string[],
  ) {
    this.modules = archive.value("modules") as Module[];
    this.files = archive.value("files") as SourceFile[];
    this.threads = archive.value("threads") as Thread[];
    this.names = archive.value("functionNames") as string[];
    this.signatures = archive.value("signatures") as (string | null)[];
    this.functions = archive.table("functions", ["module", "file", "line", "unnamed"]);
    this.frames = archive.table("frames", ["fn", "file", "line", "library"]);
    this.locations = archive.table("locations", ["first", "last"]);
    this.stacks = archive.table("stacks", ["parent", "location"]);
    this.reports = archive.value("reports") as Record<string, Report>;
    this.summary = this.reports.summary.rows[0] as unknown as Summary;
    this.isTimeless = archive.value("isTimeless") as boolean;
  }

  moduleOf(fn: number): Module {
    return this.modules[this.functions.module[fn]];
  }

  /** For a report's row, which has only names; 0 if there is none. */
  findFunction(name: string | null, module: string | null): number {
    return functionsByName(this).get(`${module}\n${name}`) ?? 0;
  }

  leafFrame(stack: number): number {
    return this.locations.last[this.stacks.location[stack]];
  }

  leafFunction(stack: number): number {
    return this.frames.fn[this.leafFrame(stack)];
  }

  placeOf(frame: number): Place {
    const { fn, file, line } = this.frames;
    return { fn: fn[frame], file: file[frame], line: line[frame] };
  }

  definitionOf(fn: number): Place {
    return { fn, file: this.functions.file[fn], line: this.functions.line[fn] };
  }

  /** Innermost first. */
  framesOf(stack: number): number[] {
    const frames = [];
    for (let id = stack; id; id = this.stacks.parent[id]) {
      const location = this.stacks.location[id];
      for (let at = this.locations.last[location]; at >= this.locations.first[location]; at--)
        frames.push(at);
    }
    return frames;
  }

  isStandIn(fn: number, name: string): boolean {
    return this.names[fn] === name && this.moduleOf(fn).names === null;
  }

  hasAnalysis(name: string): boolean {
    return (this.summary.analyses ?? "").split(",").includes(name);
  }

  /** Whether the analysis was asked for, and the program's waits could be seen. */
  sawCalls(analysis: "threading" | "io"): boolean {
    return this.hasAnalysis(analysis) && this.summary.wait_source !== null;
  }

  /** A view's own warnings, without those that hold for the whole recording. */
  warningsOf(view: string): string[] {
    const ofRedone = this.archive.value("warnings") as Record<string, string[]>;
    if (view in ofRedone) return ofRedone[view];
    const general = this.reports.summary.warnings;
    return this.reports[view].warnings.filter((warning) => !general.includes(warning));
  }
}

/** The same for the programs that one thread ran in turn. Sources of interrupts have no tid. */
export function identityOf({ threads }: Profile, thread: number): number {
  const { tid, node = 0 } = threads[thread];
  return tid > 0 ? node * 2 ** 32 + tid : -thread;
}

/** Likewise for the programs of the thread's process. */
export const processIdentityOf = ({ threads }: Profile, thread: number): number =>
  (threads[thread].node ?? 0) * 2 ** 32 + threads[thread].pid;

/** For a panel or a measure. One that lacks its data stays, to say how to record it, but a whole
 * system cannot be recorded so. */
export function isWorthOffering(
  profile: Profile,
  thing: { isOffered?: (profile: Profile) => boolean; lack?: (profile: Profile) => string | null },
): boolean {
  return (thing.isOffered?.(profile) ?? true) && !(profile.summary.scope && thing.lack?.(profile));
}

/** Of two with one name, the one that is in a stack. */
const functionsByName = cached((profile: Profile) => {
  const ids = [...profile.names.keys(), ...new Set(profile.frames.fn)];
  return new Map(ids.map((fn) => [`${profile.moduleOf(fn).name}\n${profile.names[fn]}`, fn]));
});

export const linesOf = cached((file: SourceFile) => file.text?.split("\n") ?? []);

export function sourceAt(profile: Profile, place: Place): string | undefined {
  return place.line ? linesOf(profile.files[place.file]).at(place.line - 1) : undefined;
}

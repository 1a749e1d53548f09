/** The instructions of hot functions. They are unpacked when a panel first needs them. */
import { Archive, type Table } from "./archive";
import { cached } from "./cached";
import type { Place, Profile } from "./profile";

/** These lists are in the order of the result's numbers. Each kind has a colour in the style sheet. */
export const KINDS = ["memory", "float", "integer", "branch", "other"] as const;
export const WIDTHS = [null, "x87", "scalar", "128", "256", "512", "scalable"] as const;
export const FLOWS = ["next", "branch", "jump", "call", "return", "stop"] as const;

/** Where the report's name for an access needs more words. */
const ACCESS_WORDS: Record<string, string | undefined> = {
  steady: "the same few places",
  chased: "chasing pointers",
};

export const hasCode = ({ archive }: Profile): boolean => archive.table("blamedKinds", []).rows > 0;

const OF_PLACES = ["fn", "file", "line"] as const;
const OF_LOOPS = ["parent", "depth", "head", "instructions", "width", "irreducible"] as const;

/** Loops are known without the listings. A loop's inner loops follow it directly. */
export const loopsOf = cached(({ archive }: Profile) =>
  archive.table("loops", [...OF_LOOPS, ...OF_PLACES, "lastLine"]),
);

export const hasLoops = ({ archive }: Profile): boolean => archive.table("loops", []).rows > 1;

export function placeOfLoop(profile: Profile, id: number): Place & { lastLine: number } {
  const { fn, file, line, lastLine } = loopsOf(profile);
  return { fn: fn[id], file: file[id], line: line[id], lastLine: lastLine[id] };
}

/** A function's own code, or a clone or cold part of it. */
export interface Routine {
  fn: number;
  /** In hexadecimal. */
  address: string;
  /** Its instructions are from `first` up to `end`. */
  first: number;
  end: number;
  isUnoptimised: boolean;
  /** A line for each instruction, in which a tab stands for its target's address. */
  text: string;
}

const textsOf = cached((routine: Routine) => routine.text.split("\n"));

/** By location, the instruction that a sample there goes to; 0 without stored code. */
interface Blames {
  exact: Uint32Array;
  /** For a sample that lands after its cause. */
  late: Uint32Array;
  /** For a stack that goes on from there. */
  caller: Uint32Array;
}

function readBlames(archive: Archive, locations: number): Blames {
  const rows = archive.table("blames", ["location", "at"], ["toLate", "toCaller"]);
  const [exact, late, caller] = [0, 1, 2].map(() => new Uint32Array(locations));
  rows.location.forEach((location, i) => {
    exact[location] = rows.at[i];
    late[location] = rows.at[i] + rows.toLate[i];
    caller[location] = rows.at[i] + rows.toCaller[i];
  });
  return { exact, late, caller };
}

const OF_INSTRUCTIONS = ["size", "flow", "width", "kind", "access", "origin", "loop"] as const;

/** Instructions, origins and loops are numbered through all routines, and 0 is "none". */
export class MachineCode {
  readonly routines: Routine[];
  readonly instructions: Table<(typeof OF_INSTRUCTIONS)[number] | "hasTarget", "distance">;
  /** Source lines. That of inlined code has a parent: the line that calls it. */
  readonly origins: Table<(typeof OF_PLACES)[number] | "parent">;
  readonly loops: ReturnType<typeof loopsOf>;
  readonly blames: Blames;
  private readonly routineIndex: Uint32Array;
  private readonly offsets: Uint32Array;

  constructor(
    profile: Profile,
    private readonly archive: Archive,
  ) {
    this.routines = archive.value("routines") as Routine[];
    this.instructions = archive.table(
      "instructions",
      [...OF_INSTRUCTIONS, "hasTarget"],
      ["distance"],
    );
    this.origins = archive.table("origins", [...OF_PLACES, "parent"]);
    this.loops = loopsOf(profile);
    this.blames = readBlames(archive, profile.locations.rows);
    const { rows, size } = this.instructions;
    this.routineIndex = new Uint32Array(rows);
    this.offsets = new Uint32Array(rows);
    this.routines.forEach(({ first, end }, index) => {
      this.routineIndex.fill(index, first, end);
      for (let at = first + 1; at < end; at++)
        this.offsets[at] = this.offsets[at - 1] + size[at - 1];
    });
  }

  /** Why the function has no instructions, as a clause. */
  whyAbsent(fn: number): string {
    const { reason } = this.archive.table("absences", ["reason"]);
    return (this.archive.value("absenceReasons") as string[])[reason[fn]];
  }

  /** How its address changes from turn to turn; empty if it has none, or that is not known. */
  accessOf(at: number): string {
    const name = (this.archive.value("accesses") as string[])[this.instructions.access[at]];
    return ACCESS_WORDS[name] ?? name;
  }

  routineOf(at: number): Routine {
    return this.routines[this.routineIndex[at]];
  }

  textOf(at: number): string {
    const routine = this.routineOf(at);
    return textsOf(routine)[at - routine.first].replace(
      "\t",
      () => ` 0x${this.addressOf(this.targetOf(at))}`,
    );
  }

  /** In hexadecimal, without 0x. */
  addressOf(at: number): string {
    return (BigInt(this.routineOf(at).address) + BigInt(this.offsets[at])).toString(16);
  }

  /** Where it jumps or calls to; 0 if that is not known, or its code was not stored. */
  targetOf(at: number): number {
    return this.instructions.hasTarget[at] ? at + this.instructions.distance[at] : 0;
  }

  /** Its own line, and then those that it was inlined at. There is at least one, if only a function. */
  placesOf(at: number): Place[] {
    const { parent, fn, file, line } = this.origins;
    const places = [];
    for (let id = this.instructions.origin[at]; id; id = parent[id])
      places.push({ fn: fn[id], file: file[id], line: line[id] });
    return places.length ? places : [{ fn: this.routineOf(at).fn, file: 0, line: 0 }];
  }

  /** The loops that it is in, innermost first. */
  loopsAround(at: number): number[] {
    const ids = [];
    for (let id = this.instructions.loop[at]; id; id = this.loops.parent[id]) ids.push(id);
    return ids;
  }
}

export const unpackCode = cached(
  async (profile: Profile) => new MachineCode(profile, await Archive.open(profile.annex)),
);

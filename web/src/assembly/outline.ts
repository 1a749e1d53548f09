/** The rows of one function's assembly: its own routines, and its parts of those that inline it. */
import { cached } from "../data/cached";
import type { MachineCode, Routine } from "../data/machine-code";

/** Instructions of the host that are shown on either side of inlined ones. */
const CONTEXT = 5;

export type Row =
  | { kind: "instruction"; at: number }
  | { kind: "routine"; routine: Routine; at: number }
  /** Before `at`, the first of its instructions that is shown. */
  | { kind: "loop"; loop: number; at: number }
  /** Instructions from `at` on that are left out. */
  | { kind: "gap"; count: number; at: number };

export interface Outline {
  fn: number;
  rows: Row[];
  /** By instruction. */
  rowOf: Map<number, number>;
  /** The function's instructions, with those that were inlined into it. */
  own: Set<number>;
  /** How deep its loops are nested. */
  depth: number;
}

/** By function, the routines that have any of its code. */
export const routinesByFunction = cached((code: MachineCode) => {
  const found = new Map<number, Set<Routine>>();
  const add = (fn: number, routine: Routine): unknown =>
    found.set(fn, (found.get(fn) ?? new Set<Routine>()).add(routine));
  const isSeen = new Uint8Array(code.origins.rows);
  for (const routine of code.routines) {
    add(routine.fn, routine);
    for (let at = routine.first; at < routine.end; at++)
      for (let id = code.instructions.origin[at]; id && !isSeen[id]; id = code.origins.parent[id]) {
        isSeen[id] = 1;
        add(code.origins.fn[id], routine);
      }
  }
  return found;
});

/** By routine, the function's instructions in it. */
export function partsOf(code: MachineCode, fn: number): Map<Routine, number[]> {
  const { origins, instructions } = code;
  const isWithin = new Uint8Array(origins.rows);
  for (let id = 1; id < origins.rows; id++)
    isWithin[id] = isWithin[origins.parent[id]] | Number(origins.fn[id] === fn);
  const partOf = (routine: Routine): number[] =>
    Array.from({ length: routine.end - routine.first }, (_, i) => routine.first + i).filter(
      (at) => routine.fn === fn || isWithin[instructions.origin[at]],
    );
  const routines = [...(routinesByFunction(code).get(fn) ?? [])];
  return new Map(routines.map((routine) => [routine, partOf(routine)]));
}

function withContext({ first, end }: Routine, part: number[]): number[] {
  const shown: number[] = [];
  for (const at of part) {
    const next = (shown.at(-1) ?? first - 1) + 1;
    // A gap's own row is not worth a few instructions.
    const from = at - CONTEXT - next > CONTEXT ? at - CONTEXT : next;
    for (let near = from; near < Math.min(at + CONTEXT + 1, end); near++) shown.push(near);
  }
  return shown;
}

function addRoutine(outline: Outline, code: MachineCode, routine: Routine, part: number[]): void {
  const { rows, rowOf } = outline;
  const headed = new Set<number>();
  let next = routine.first;
  const skipTo = (at: number): unknown =>
    at > next && rows.push({ kind: "gap", count: at - next, at: next });
  rows.push({ kind: "routine", routine, at: next });
  for (const at of withContext(routine, part)) {
    skipTo(at);
    const innermost = code.instructions.loop[at];
    outline.depth = Math.max(outline.depth, code.loops.depth[innermost]);
    const entered = headed.has(innermost)
      ? []
      : code.loopsAround(at).filter((id) => !headed.has(id));
    for (const loop of entered.reverse()) {
      headed.add(loop);
      rows.push({ kind: "loop", loop, at });
    }
    rowOf.set(at, rows.push({ kind: "instruction", at }) - 1);
    next = at + 1;
  }
  skipTo(routine.end);
}

export function outlineOf(code: MachineCode, fn: number, parts: [Routine, number[]][]): Outline {
  const own = new Set(parts.flatMap(([, part]) => part));
  const outline = { fn, rows: [], rowOf: new Map<number, number>(), own, depth: 0 };
  for (const [routine, part] of parts) addRoutine(outline, code, routine, part);
  return outline;
}

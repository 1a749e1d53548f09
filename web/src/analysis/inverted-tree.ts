/** Functions with self time as the roots, and their callers as the children. The whole tree can be
 * quadratic in the size of the result, so only the nodes that someone looks at are made. */
import { cached } from "../data/cached";
import { CallNode, foldedShape, selfTimes, type Shape } from "./call-tree";
import type { Selection } from "./selection";

/** A chain runs from a leaf of the call tree towards its root. Each inverted node owns a run of the
 * chains; making its children sorts that run by the next caller, and moves each chain on. */
class Chains {
  /** The next node that each chain reaches; 0 at its end. */
  readonly next: Uint32Array;
  readonly amount: Float64Array;
  private readonly nextSorted: Uint32Array;
  private readonly amountSorted: Float64Array;
  /** By function; all 0 between calls. */
  private readonly places: Uint32Array;

  constructor(
    private readonly shape: Shape,
    self: Float64Array,
    functionCount: number,
  ) {
    const leaves = [];
    for (let node = 1; node < shape.count; node++) if (self[node] > 0) leaves.push(node);
    this.next = Uint32Array.from(leaves);
    this.amount = new Float64Array(leaves.map((node) => self[node]));
    this.nextSorted = new Uint32Array(leaves.length);
    this.amountSorted = new Float64Array(leaves.length);
    this.places = new Uint32Array(functionCount);
  }

  split(start: number, end: number): Run[] {
    const { next, amount, nextSorted, amountSorted, places, shape } = this;
    const callers = [];
    for (let i = start; i < end; i++)
      if (places[shape.fn[next[i]]]++ === 0) callers.push(shape.fn[next[i]]);
    let at = start;
    const runs = callers.map((fn) => {
      const run = { fn, start: at, end: at + places[fn] };
      [places[fn], at] = [at, run.end];
      return run;
    });
    for (let i = start; i < end; i++) {
      const place = places[shape.fn[next[i]]]++;
      nextSorted[place] = shape.parent[next[i]];
      amountSorted[place] = amount[i];
    }
    for (let i = start; i < end; i++) {
      next[i] = nextSorted[i];
      amount[i] = amountSorted[i];
    }
    for (const fn of callers) places[fn] = 0;
    return runs.filter((run) => run.fn !== 0);
  }
}

interface Run {
  fn: number;
  start: number;
  end: number;
}

class InvertedNode extends CallNode {
  readonly own: number;

  constructor(
    parent: CallNode | null,
    private readonly chains: Chains,
    private readonly run: Run,
  ) {
    let [amount, ending] = [0, 0];
    for (let i = run.start; i < run.end; i++) {
      amount += chains.amount[i];
      if (!chains.next[i]) ending += chains.amount[i];
    }
    super(parent, run.fn, amount);
    this.own = ending;
  }

  protected makeChildren(): CallNode[] {
    const runs = this.chains.split(this.run.start, this.run.end);
    return runs.map((run) => new InvertedNode(this, this.chains, run));
  }
}

/** A node's time is the self time of its root that came by way of it. Recursion is folded. */
export const bottomUp = cached((selection: Selection): CallNode => {
  const shape = foldedShape(selection.profile);
  const chains = new Chains(shape, selfTimes(shape, selection), selection.profile.functions.rows);
  return new InvertedNode(null, chains, { fn: 0, start: 0, end: chains.next.length });
});

/** Stacks merged by function. The shape is built once; a selection only weighs it. */
import { cached } from "../data/cached";
import type { Profile } from "../data/profile";
import { rollUp, type Selection, zeros } from "./selection";

/** A node of a call tree, in either direction. Its children are made when first asked for. */
export abstract class CallNode {
  readonly depth: number;
  private made: CallNode[] | undefined;

  constructor(
    readonly parent: CallNode | null,
    readonly fn: number,
    readonly amount: number,
  ) {
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** The part of `amount` that no child has. */
  abstract get own(): number;
  protected abstract makeChildren(): CallNode[];

  /** Heaviest first. */
  get children(): CallNode[] {
    return (this.made ??= this.makeChildren().sort((a, b) => b.amount - a.amount || a.fn - b.fn));
  }

  /** The functions from the root down to here, which name the node under any filter. */
  get path(): number[] {
    const path = [this.fn];
    for (let node = this.parent; node; node = node.parent) path.push(node.fn);
    return path.reverse().slice(1);
  }

  /** Follows `path` as far as it leads. */
  descend(path: number[]): CallNode {
    let node: CallNode | undefined;
    for (const fn of path) {
      const next: CallNode | undefined = (node ?? this).children.find((child) => child.fn === fn);
      if (!next) break;
      node = next;
    }
    return node ?? this;
  }
}

/** Node 0 is the parent of the roots, and a parent's index is lower than its children's. */
export interface Shape {
  count: number;
  fn: Uint32Array;
  parent: Uint32Array;
  firstChild: Uint32Array;
  nextSibling: Uint32Array;
  nodeOfStack: Uint32Array;
}

const FEW_CHILDREN = 8;

function countFrames({ stacks, locations }: Profile): number {
  let count = 0;
  for (let id = 0; id < stacks.rows; id++)
    count += locations.last[stacks.location[id]] - locations.first[stacks.location[id]] + 1;
  return count;
}

/** With `foldsRecursion`, main > a > b > a > c counts as main > a > c. */
function buildShape(profile: Profile, foldsRecursion: boolean): Shape {
  const { stacks, locations, frames } = profile;
  const room = countFrames(profile) + 1;
  const [fn, parent, firstChild, nextSibling] = [0, 1, 2, 3].map(() => new Uint32Array(room));
  const nodeOfStack = new Uint32Array(stacks.rows);
  /** By node, its children but the newest few, by function. */
  const crowds = new Map<number, Map<number, number>>();
  let count = 1;

  const addChild = (from: number, callee: number): number => {
    if (foldsRecursion) for (let at = from; at; at = parent[at]) if (fn[at] === callee) return at;
    fn[count] = callee;
    parent[count] = from;
    nextSibling[count] = firstChild[from];
    return (firstChild[from] = count++);
  };
  // Most nodes have few children, and looking through those is far quicker than any hash table.
  const descend = (from: number, callee: number): number => {
    let child = firstChild[from];
    for (let tried = 0; child && tried < FEW_CHILDREN; tried++, child = nextSibling[child])
      if (fn[child] === callee) return child;
    if (!child) return addChild(from, callee);
    const known = crowds.get(from) ?? new Map<number, number>();
    crowds.set(from, known);
    for (; child && !known.has(fn[child]); child = nextSibling[child]) known.set(fn[child], child);
    return known.get(callee) ?? addChild(from, callee);
  };

  for (let id = 1; id < stacks.rows; id++) {
    const location = stacks.location[id];
    let node = nodeOfStack[stacks.parent[id]];
    for (let frame = locations.first[location]; frame <= locations.last[location]; frame++)
      node = descend(node, frames.fn[frame]);
    nodeOfStack[id] = node;
  }
  // Time without any stack, which only the critical path has, is a root of its own.
  nodeOfStack[0] = descend(0, 0);
  return { count, fn, parent, firstChild, nextSibling, nodeOfStack };
}

const plainShape = cached((profile: Profile) => buildShape(profile, false));
export const foldedShape = cached((profile: Profile) => buildShape(profile, true));

export function selfTimes(shape: Shape, { byStack }: Selection): Float64Array {
  const { count, nodeOfStack } = shape;
  const self = zeros(count);
  for (let id = 0; id < byStack.length; id++) self[nodeOfStack[id]] += byStack[id];
  return self;
}

interface WeighedShape {
  shape: Shape;
  total: Float64Array;
}

export class TopDownNode extends CallNode {
  constructor(
    parent: CallNode | null,
    readonly tree: WeighedShape,
    /** In its shape. */
    readonly index: number,
  ) {
    super(parent, tree.shape.fn[index], tree.total[index]);
  }

  get own(): number {
    const { shape, total } = this.tree;
    // In the order of `rollUp`, so that rounding cannot leave a rest.
    let below = 0;
    for (let child = shape.firstChild[this.index]; child; child = shape.nextSibling[child])
      below += total[child];
    return this.amount - below;
  }

  protected makeChildren(): CallNode[] {
    const { shape, total } = this.tree;
    const children = [];
    for (let child = shape.firstChild[this.index]; child; child = shape.nextSibling[child])
      if (total[child] > 0) children.push(new TopDownNode(this, this.tree, child));
    return children;
  }
}

const treesOf = cached((selection: Selection) =>
  cached((shape: Shape): TopDownNode => {
    const total = rollUp(selfTimes(shape, selection), shape.parent);
    return new TopDownNode(null, { shape, total }, 0);
  }),
);

export function topDown(selection: Selection, foldsRecursion: boolean): TopDownNode {
  return treesOf(selection)((foldsRecursion ? foldedShape : plainShape)(selection.profile));
}

/** Lays a directed graph out in layers from the top down, after Sugiyama. */

export interface Edge {
  from: number;
  to: number;
  amount: number;
}

/** A node, or a place where a long edge passes through a layer. */
interface Stop {
  layer: number;
  width: number;
  x: number;
  above: Stop[];
  below: Stop[];
}

export interface Spot {
  /** Of its middle. */
  x: number;
  layer: number;
}

export interface Layout {
  nodes: Spot[];
  /** For each edge, its spots from start to end; only one for a loop. */
  routes: Spot[][];
  width: number;
  layerCount: number;
}

const GAP = 18;
const PASSING_WIDTH = 8;
const SWEEPS = 12;

/** Cycles are broken at their lightest edges: the heaviest are the first to get their way. */
function assignLayers(count: number, edges: Edge[]): number[] {
  const reaches = Array.from({ length: count }, (_, node) => new Set([node]));
  const downward: number[][] = [];
  for (const { from, to } of edges.toSorted((a, b) => b.amount - a.amount)) {
    if (from === to) continue;
    const [upper, lower] = reaches[to].has(from) ? [to, from] : [from, to];
    downward.push([upper, lower]);
    for (const reached of reaches)
      if (reached.has(upper)) for (const node of reaches[lower]) reached.add(node);
  }
  const layers = new Array<number>(count).fill(0);
  for (let round = 0; round < count; round++)
    for (const [upper, lower] of downward)
      layers[lower] = Math.max(layers[lower], layers[upper] + 1);
  return layers;
}

/** Moves each stop as near to its wish as it can get without overlap, in the order of the wishes.
 * Neighbours that would overlap move as one block, to the mean of their wishes. */
function settle(layer: Stop[], wishOf: (stop: Stop) => number): void {
  const wishes = layer
    .map((stop) => ({ stop, wish: wishOf(stop) }))
    .sort((a, b) => a.wish - b.wish);
  const blocks: { count: number; shift: number }[] = [];
  const packed: number[] = [];
  let right = 0;
  for (const { stop, wish } of wishes) {
    packed.push(right + stop.width / 2);
    let block = { count: 1, shift: wish - right - stop.width / 2 };
    for (let last = blocks.at(-1); last && last.shift > block.shift; last = blocks.at(-1)) {
      const count = last.count + block.count;
      block = { count, shift: (last.shift * last.count + block.shift * block.count) / count };
      blocks.pop();
    }
    blocks.push(block);
    right += stop.width + GAP;
  }
  const shifts = blocks.flatMap(({ count, shift }) => new Array<number>(count).fill(shift));
  wishes.forEach(({ stop }, i) => (stop.x = packed[i] + shifts[i]));
}

function middleOf(stops: Stop[], otherwise: number): number {
  return stops.length ? stops.reduce((sum, stop) => sum + stop.x, 0) / stops.length : otherwise;
}

export function layOutInLayers(widths: number[], edges: Edge[]): Layout {
  const layers: Stop[][] = [];
  const addStop = (layer: number, width: number): Stop => {
    const stop = { layer, width, x: 0, above: [], below: [] };
    (layers[layer] ??= []).push(stop);
    return stop;
  };
  const nodes = assignLayers(widths.length, edges).map((layer, node) =>
    addStop(layer, widths[node]),
  );
  const routes = edges.map(({ from, to }) => {
    const [upper, lower] = [nodes[from], nodes[to]].sort((a, b) => a.layer - b.layer);
    const route = [upper];
    for (let layer = upper.layer + 1; layer <= lower.layer; layer++) {
      const next = layer === lower.layer ? lower : addStop(layer, PASSING_WIDTH);
      next.above.push(route[route.length - 1]);
      route[route.length - 1].below.push(next);
      route.push(next);
    }
    return upper === nodes[from] ? route : route.reverse();
  });
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const layer of layers) settle(layer, (stop) => middleOf(stop.above, stop.x));
    for (const layer of layers.toReversed())
      settle(layer, (stop) => middleOf([...stop.above, ...stop.below], stop.x));
  }
  const stops = layers.flat();
  const left = stops.reduce((least, stop) => Math.min(least, stop.x - stop.width / 2), Infinity);
  for (const stop of stops) stop.x -= left;
  const width = stops.reduce((most, stop) => Math.max(most, stop.x + stop.width / 2), 0);
  return { nodes, routes, width, layerCount: layers.length };
}

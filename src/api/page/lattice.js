// A torus, mesh or hypercube, found from its squares of cables, so that neither names nor port numbers matter.
import {largest, membership, pieces, range, sum} from './graph.js';

/** @typedef {import('./graph.js').Graph} Graph */
/** @typedef {{size: number, at: number[]}} Axis  `at` is each switch's place along it */

const mostNeighbours = 16;

/**
 * In a square of four cables, opposite sides lie in the same dimension, and sides that meet do not.
 * @param {Graph} graph
 * @returns {{count: number, of: (a: number, b: number) => number}} the dimension of each cable
 */
function findDimensions({neighbours}) {
  /** @type {(a: number, b: number) => number} */
  const cable = (a, b) => Math.min(a, b) * neighbours.length + Math.max(a, b);
  /** @type {Map<number, number>} */
  const parent = new Map();
  /** @type {(key: number) => number} */
  const sheaf = key => {
    let root = key;
    while (parent.has(root)) root = parent.get(root) ?? root;
    if (root !== key) parent.set(key, root);
    return root;
  };

  const corners = [];
  for (const [a, near] of neighbours.entries())
    for (const b of near)
      for (const c of near.filter(other => other !== b))
        for (const d of neighbours[b].filter(other => other > a && neighbours[c].includes(other))) {
          const side = sheaf(cable(a, b));
          const opposite = sheaf(cable(c, d));
          if (side !== opposite) parent.set(opposite, side);
          corners.push([cable(a, b), cable(a, c)]);
        }

  /** @type {Map<number, Set<number>>} */
  const meets = new Map();
  for (const [one, other] of corners) meets.set(sheaf(one), (meets.get(sheaf(one)) ?? new Set()).add(sheaf(other)));
  /** @type {Map<number, number>} */
  const dimension = new Map();
  for (const [own, met] of [...meets].sort((a, b) => b[1].size - a[1].size)) {
    const taken = new Set([...met].map(other => dimension.get(other)));
    dimension.set(own, range(taken.size + 1).find(number => !taken.has(number)) ?? 0);
  }
  return {count: new Set(dimension.values()).size, of: (a, b) => dimension.get(sheaf(cable(a, b))) ?? -1};
}

/**
 * Without one dimension's cables the fabric falls into slices. Orders them; null unless they form a line or a ring.
 * @param {Graph} graph
 * @param {number[][]} slices
 * @returns {Axis | null}
 */
function axisThrough(graph, slices) {
  const slice = membership(slices);
  const beside = slices.map((members, own) =>
    [...new Set(members.flatMap(id => graph.neighbours[id]).map(id => slice[id]))].filter(other => other !== own),
  );
  if (beside.some(others => others.length > 2)) return null;
  const order = new Set([
    Math.max(
      0,
      beside.findIndex(others => others.length < 2),
    ),
  ]);
  for (const from of order) {
    const onward = beside[from].filter(other => !order.has(other));
    if (onward.length) order.add(Math.min(...onward));
  }
  if (order.size < slices.length) return null;
  return {size: slices.length, at: membership([...order].map(number => slices[number]))};
}

/**
 * A ring of four is itself a square, so it is found as two dimensions of two.
 * @param {Axis[]} axes
 */
function withRingsOfFour(axes) {
  const joined = [];
  for (let index = 0; index < axes.length; ++index) {
    const [low, high] = axes.slice(index);
    if (axes.length > 3 && low.size === 2 && high?.size === 2) {
      joined.push({size: 4, at: low.at.map((bit, id) => 2 * high.at[id] + (bit ^ high.at[id]))});
      ++index;
    } else joined.push(low);
  }
  return joined;
}

/**
 * The third dimension is drawn in depth. Further ones repeat the whole across and down.
 * @param {Axis[]} axes
 * @param {number} count  of switches
 * @returns {import('./graph.js').Layout}
 */
function project(axes, count) {
  const [across, down, deep, ...further] = axes;
  const depth = deep ? 1 / deep.size : 1;
  const stretch = deep ? 1.6 : 1.3;
  const points = range(count).map(id => {
    const back = deep ? deep.at[id] * depth : 0;
    const point = [across.at[id] + 0.8 * back, down.at[id] + 0.8 * (1 - back)];
    const span = [across.size, down.size];
    further.forEach((axis, index) => {
      point[index % 2] += axis.at[id] * (span[index % 2] + 0.5);
      span[index % 2] = axis.size * (span[index % 2] + 0.5);
    });
    return point;
  });
  const top = Math.min(...points.map(([, y]) => y));
  const width = largest(points.map(([x]) => x));
  const height = largest(points.map(([, y]) => y)) - top;
  const spots = points.map(([x, y], id) => ({
    x: x / width,
    y: (y - top) / height,
    row: 0,
    block: across.at[id] * down.size + down.at[id],
  }));
  return {kind: 'lattice', spots, pitch: (0.7 * depth) / width, tiers: [], rows: 1, aspect: (stretch * width) / height};
}

/**
 * @param {Graph} graph
 * @returns {import('./graph.js').Layout | null}
 */
export function latticeLayout(graph) {
  if (graph.neighbours.some(list => list.length > mostNeighbours)) return null;
  const all = range(graph.hosts.length);
  const dimensions = findDimensions(graph);
  /** @type {Axis[]} */
  const axes = [];
  for (const dimension of range(dimensions.count)) {
    const axis = axisThrough(
      graph,
      pieces(graph, all, (a, b) => ![dimension, -1].includes(dimensions.of(a, b))),
    );
    if (!axis) return null;
    axes.push(axis);
  }
  const places = new Set(all.map(id => axes.map(axis => axis.at[id]).join()));
  if (axes.length < 2 || places.size < all.length) return null;
  /**
   * How often the position along this axis changes from one switch to the next, in the order of their names.
   * @type {(axis: Axis) => number}
   */
  const pace = ({at}) => sum(all.slice(1).map(id => Number(at[id] !== at[id - 1])));
  return project(withRingsOfFour(axes.sort((a, b) => pace(b) - pace(a))), all.length);
}

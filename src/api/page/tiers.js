// A tree: leaves at the bottom, and each pod under the switches that join it to the others.
import {largest, membership, pieces, range, sum} from './graph.js';

/** @typedef {import('./graph.js').Graph} Graph */
/** @typedef {{top: number[], pods: Pod[], width: number}} Pod */

const widestRow = 100;
const mostRows = 6;
const gapBetweenPods = 1;

/**
 * How far each switch is above the leaves.
 * @param {Graph} graph
 */
export function findTiers({neighbours, hosts}) {
  const all = range(hosts.length);
  const counts = hosts.filter(Boolean).sort((a, b) => a - b);
  // A spine may have a few hosts, for storage or management.
  const usual = counts[counts.length >> 1] ?? 0;
  const leaves = all.filter(id => 2 * hosts[id] > Math.max(usual, ...neighbours[id].map(other => hosts[other])));
  // A leaf may have few hosts or none. It is recognised by all its neighbours being neighbours of one other leaf too.
  const full = new Set(leaves);
  const spare = all.filter(
    id =>
      !full.has(id) &&
      neighbours[id].length > 0 &&
      neighbours[neighbours[id][0]].some(
        leaf => full.has(leaf) && neighbours[id].every(spine => !full.has(spine) && neighbours[leaf].includes(spine)),
      ),
  );

  const tier = all.map(() => 0);
  const reached = new Set([...leaves, ...spare]);
  for (const from of reached)
    for (const to of neighbours[from].filter(id => !reached.has(id))) {
      tier[to] = tier[from] + 1;
      reached.add(to);
    }
  return tier;
}

/**
 * @param {Graph} graph
 * @param {number[]} tier
 * @returns {import('./graph.js').Layout}
 */
export function tierLayout(graph, tier) {
  const all = range(tier.length);
  const height = largest(tier) + 1;
  const tiers = range(height).map(rank => all.filter(id => tier[id] === rank));
  const rows = Math.min(mostRows, Math.ceil(largest(tiers.map(members => members.length)) / widestRow));
  // A few stray switches above a large tier get little of the height.
  const rises = tiers.slice(1).map(members => (members.length * 50 < all.length ? 0.25 : 1));
  const heights = range(height).map(rank => (height > 1 ? 1 - sum(rises.slice(0, rank)) / sum(rises) : 0.5));
  const spots = all.map(id => ({x: 0, y: heights[tier[id]], row: 0, block: 0}));
  let blocks = 0;

  /**
   * Top switches that reach the same spines form a plane, and stand together.
   * @type {(top: number[]) => number[][]}
   */
  const planesOf = top => {
    if (tier[top[0]] < 2) return [top];
    const plane = membership(pieces(graph, [...top, ...new Set(top.flatMap(id => graph.neighbours[id]))]));
    const planes = [...new Set(top.map(id => plane[id]))].map(number => top.filter(id => plane[id] === number));
    return planes.length < top.length ? planes : [top];
  };
  /** @type {(members: number[]) => number} */
  const columns = members => Math.ceil(members.length / rows);
  /** @type {(widths: number[]) => number} */
  const spaced = widths => sum(widths) + gapBetweenPods * Math.max(0, widths.length - 1);

  /** @type {(members: number[]) => Pod} */
  const podOf = members => {
    const rank = largest(members.map(id => tier[id]));
    const top = members.filter(id => tier[id] === rank);
    const below = members.filter(id => tier[id] < rank);
    const pods = (rank === 1 ? [below] : pieces(graph, below)).filter(piece => piece.length).map(podOf);
    return {top, pods, width: Math.max(spaced(planesOf(top).map(columns)), spaced(pods.map(pod => pod.width)))};
  };

  /** @type {(pod: Pod, left: number, width: number) => void} */
  const place = (pod, left, width) => {
    const planes = planesOf(pod.top);
    const step = width / spaced(planes.map(columns));
    let x = left;
    for (const plane of planes) {
      plane.forEach((id, index) =>
        Object.assign(spots[id], {
          x: x + step * (Math.floor(index / rows) + 0.5),
          row: (index % rows) - (Math.min(rows, plane.length) - 1) / 2,
          block: blocks,
        }),
      );
      x += step * (columns(plane) + gapBetweenPods);
      ++blocks;
    }
    const scale = width / spaced(pod.pods.map(({width: own}) => own));
    x = left;
    for (const inner of pod.pods) {
      place(inner, x, scale * inner.width);
      x += scale * (inner.width + gapBetweenPods);
    }
  };

  const whole = podOf(all);
  place(whole, 0, 1);
  return {kind: 'tiers', spots, pitch: 1 / (whole.width || 1), tiers, rows, aspect: 0};
}

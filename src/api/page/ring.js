// A dragonfly, or anything else without a better shape: groups around a circle, and the cables between them across it.
import {largest, pieces, range} from './graph.js';

/** @typedef {import('./graph.js').Graph} Graph */

/**
 * A group is a small tree, or else switches that are nearly all cabled to each other.
 * @param {Graph} graph
 * @param {number[]} tier
 */
function findGroups(graph, tier) {
  const all = range(tier.length);
  const near = graph.neighbours.map(list => new Set(list));
  if (largest(tier) > 0) return pieces(graph, all, (a, b) => tier[a] !== tier[b]);
  /** @type {(a: number, b: number) => number} */
  const shared = (a, b) => graph.neighbours[a].filter(other => near[b].has(other)).length;
  const most = largest(all.flatMap(a => graph.neighbours[a].map(b => shared(a, b))));
  return most < 2 ? [all] : pieces(graph, all, (a, b) => 2 * shared(a, b) > most);
}

/**
 * @param {Graph} graph
 * @param {number[]} tier
 * @returns {import('./graph.js').Layout}
 */
export function ringLayout(graph, tier) {
  const groups = findGroups(graph, tier);
  const height = largest(tier) + 1;
  const ranks = groups.map(group => range(height).map(rank => group.filter(id => tier[id] === rank)));
  const widths = ranks.map(rows => largest(rows.map(row => row.length)));
  const gap = groups.length > 1 ? 1 : 0;
  const slots = widths.reduce((total, width) => total + width + gap, 0);
  const spots = tier.map(() => ({x: 0, y: 0, row: 0, block: 0}));
  let slot = 0;
  ranks.forEach((rows, group) => {
    rows.forEach((row, rank) =>
      row.forEach((id, index) => {
        const place = slot + (widths[group] * (index + 0.5)) / row.length;
        const angle = (2 * Math.PI * place) / slots;
        const radius = 0.5 - (0.2 * rank) / height;
        const block = groups.length > 1 ? group * height + rank : Math.floor((48 * place) / slots);
        spots[id] = {x: 0.5 + radius * Math.sin(angle), y: 0.5 - radius * Math.cos(angle), row: 0, block};
      }),
    );
    slot += widths[group] + gap;
  });
  return {kind: 'ring', spots, pitch: (height > 1 ? 2 : 3) / slots, tiers: [], rows: 1, aspect: 1};
}

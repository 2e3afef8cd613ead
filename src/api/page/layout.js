// Chooses the layout that suits the cabling. Names only settle the order.
import {range, sum} from './graph.js';
import {latticeLayout} from './lattice.js';
import {ringLayout} from './ring.js';
import {findTiers, tierLayout} from './tiers.js';

const mostSidewaysInATree = 0.15;

/**
 * @param {import('./graph.js').Graph} graph
 * @returns {import('./graph.js').Layout}
 */
export function layOut(graph) {
  const tier = findTiers(graph);
  const all = range(tier.length);
  const sideways = sum(all.map(from => graph.neighbours[from].filter(to => tier[to] === tier[from]).length));
  if (all.length < 3 || sideways <= mostSidewaysInATree * sum(graph.neighbours.map(list => list.length)))
    return tierLayout(graph, tier);
  return latticeLayout(graph) ?? ringLayout(graph, tier);
}

// The switches as a bare graph, which is all that a layout sees. Switches are numbered in the order of their names.

/**
 * @typedef {object} Graph
 * @property {number[][]} neighbours  of each switch, each once
 * @property {number[]} hosts  on each switch
 */

/**
 * @typedef {object} Spot
 * @property {number} x  from 0 to 1
 * @property {number} y  from 0 to 1
 * @property {number} row  in a tier that is folded into rows: how many below its middle
 * @property {number} block  cables between the same two blocks are drawn as one when there are too many to see
 */

/**
 * @typedef {object} Layout
 * @property {'tiers' | 'lattice' | 'ring'} kind
 * @property {Spot[]} spots
 * @property {number} pitch  the least distance between switches
 * @property {number[][]} tiers  the switches of each, from the leaves up; empty but for a tree
 * @property {number} rows  into which each tier is folded
 * @property {number} aspect  width over height; 0 if it fills whatever there is
 */

/** @param {number} count */
export const range = count => Array.from({length: count}, (_, index) => index);

/** @param {number[]} numbers */
export const sum = numbers => numbers.reduce((total, number) => total + number, 0);

/** @param {number[]} numbers */
export const largest = numbers => numbers.reduce((most, number) => Math.max(most, number), 0);

/**
 * The connected pieces of a set of switches, each sorted, in the order of the set.
 * @param {Graph} graph
 * @param {number[]} members
 * @param {(a: number, b: number) => boolean} [joins]  which cables count
 */
export function pieces(graph, members, joins = () => true) {
  const left = new Set(members);
  const found = [];
  for (const first of members) {
    if (!left.delete(first)) continue;
    const piece = [first];
    for (const from of piece)
      for (const to of graph.neighbours[from]) if (joins(from, to) && left.delete(to)) piece.push(to);
    found.push(piece.sort((a, b) => a - b));
  }
  return found;
}

/**
 * For each member of the groups, the number of its group.
 * @param {number[][]} groups
 */
export function membership(groups) {
  /** @type {number[]} */
  const group = [];
  groups.forEach((members, index) => members.forEach(member => (group[member] = index)));
  return group;
}

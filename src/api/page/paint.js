// Paints the map: the fabric on one canvas, and what is chosen or pointed at on another above it.
import {count} from './format.js';
import {largest, sum} from './graph.js';
import {pointOn} from './scene.js';

/** @typedef {import('./fabric.js').Cable} Cable */
/** @typedef {import('./pen.js').Pen} Pen */
/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./viewport.js').Point} Point */
/** @typedef {'load' | 'errors'} Colouring */

/**
 * @typedef {object} Highlight
 * @property {number[]} switches
 * @property {Cable[]} cables
 * @property {[string, string]} [ends]  if it is a path: the hosts before its first switch and after its last
 */

const shades = 8;
const mostBadges = 60;

/**
 * Each state has a sign and a kind of line as well as a colour.
 * @type {Record<string, {sign: string, dashes: number[]}>}
 */
export const troubles = {
  down: {sign: '×', dashes: [7, 5]},
  failing: {sign: '!', dashes: []},
  quarantined: {sign: 'Q', dashes: [2, 4]},
  drained: {sign: 'D', dashes: [2, 4]},
  degraded: {sign: 'S', dashes: [12, 3]},
  inactive: {sign: 'I', dashes: [2, 4]},
};

/**
 * From 0 to 1. Errors are on a scale of powers of ten, up to 10,000 an hour.
 * @param {{load: number | null, errors: number | null}} measured
 * @param {Colouring} colouring
 */
function heat({load, errors}, colouring) {
  return Math.min(1, colouring === 'load' ? (load ?? 0) : errors ? 0.2 + Math.log10(Math.max(1, errors)) / 5 : 0);
}

/** @type {(value: number, colouring: Colouring) => string} */
const shade = (value, colouring) => `${colouring}${Math.min(shades - 1, Math.floor(value * shades))}`;

/** @type {(pen: Pen, scene: Scene, colouring: Colouring) => void} */
function paintCables(pen, scene, colouring) {
  const lines = scene.single.map(cable => ({curve: scene.curveOf(cable), value: heat(cable, colouring), width: 1}));
  for (const {curve, cables} of scene.bundles()) {
    const values = cables.map(cable => heat(cable, colouring));
    const width = Math.max(1, Math.min(cables.length / 24, 2.5 * scene.size));
    lines.push({curve, value: colouring === 'load' ? sum(values) / values.length : largest(values), width});
  }
  const crowding = Math.min(1, Math.sqrt(220 / lines.length));
  for (const {curve, value, width} of lines.sort((a, b) => a.value - b.value)) {
    pen.context.globalAlpha = crowding + (1 - crowding) * value ** 3;
    pen.curve(curve).stroke(shade(value, colouring), lines.length > 300 ? width : width + 0.25 + value);
  }
  pen.context.globalAlpha = 1;
}

/** @type {(pen: Pen, at: Point, state: string) => void} */
function paintBadge(pen, at, state) {
  pen.disc(at, 8).fill(state).stroke('ground', 2);
  pen.context.font = `bold 11px ${pen.style.fontFamily}`;
  pen.write(troubles[state].sign, {x: at.x, y: at.y + 0.5}, {colour: 'ground', halo: false});
  pen.context.font = `11px ${pen.style.fontFamily}`;
}

/** @type {(pen: Pen, scene: Scene) => void} */
function paintTroubledCables(pen, scene) {
  const few = scene.troubled.length <= mostBadges;
  for (const cable of scene.troubled) {
    pen.curve(scene.curveOf(cable));
    if (few) pen.stroke('ground', 6);
    pen.stroke(cable.state, few ? 2.5 : 1, troubles[cable.state].dashes);
  }
}

/** @type {(pen: Pen, scene: Scene) => void} */
function paintSigns(pen, scene) {
  const {troubled, fabric, points, size} = scene;
  if (troubled.length <= mostBadges)
    for (const cable of troubled) paintBadge(pen, pointOn(scene.curveOf(cable), 0.5), cable.state);
  const marked = scene.switches.filter(id => fabric.switches[id].state !== 'up');
  for (const id of marked) {
    const {state, present} = fabric.switches[id];
    pen.square(points[id], size + 3).stroke(state, 2);
    if (!present && marked.length <= mostBadges) paintBadge(pen, points[id], state);
  }
}

/**
 * The rows of dots under a leaf, one for each host.
 * @type {(scene: Scene, hosts: number) => {across: number, height: number}}
 */
function hostGrid({viewport}, hosts) {
  const across = Math.min(hosts, 6, Math.floor((viewport.pitch - 3) / 4));
  const rows = Math.ceil(hosts / across);
  return across > 0 && rows <= 8 && viewport.layout.rows === 1
    ? {across, height: 4 * rows + 4}
    : {across: 0, height: 0};
}

/**
 * Managed switches call themselves "MF0;name:model/U1". Switches that share a name have their GUID after it, and
 * are labelled with that.
 * @param {string} name
 */
const shortName = name => /\((0x[0-9a-f]{16})\)$/.exec(name)?.[1] ?? /^MF0;([^:]+):[^:]*\/U1$/.exec(name)?.[1] ?? name;

/** @type {(pen: Pen, scene: Scene, id: number) => void} */
function paintHosts(pen, scene, id) {
  const {hosts, hostTroubles} = scene.fabric.switches[id];
  const {across} = hostGrid(scene, hosts);
  const {x, y} = scene.points[id];
  for (let host = 0; across && host < hosts; ++host) {
    pen.context.fillStyle = pen.colour(hostTroubles[host]?.state ?? 'quiet');
    pen.context.fillRect(
      Math.round(x - 2 * across + 4 * (host % across) + 0.5),
      Math.round(y + scene.size / 2 + 4 + 4 * Math.floor(host / across)),
      3,
      3,
    );
  }
}

/**
 * Names and hosts, wherever there is room for them.
 * @type {(pen: Pen, scene: Scene) => void}
 */
function paintLabels(pen, scene) {
  const {
    viewport: {pitch, isTree, layout},
    points,
    size,
    fabric,
    middle,
  } = scene;
  const mostHosts = Math.max(...fabric.graph.hosts);
  const folded = layout.rows > 1;
  for (const id of scene.switches) {
    const {x, y} = points[id];
    const name = shortName(fabric.switches[id].name);
    const isLeaf = isTree && layout.spots[id].y === layout.spots[layout.tiers[0][0]].y;
    const below = y + size / 2 + (isLeaf ? hostGrid(scene, mostHosts).height : 0);
    if (isLeaf) paintHosts(pen, scene, id);
    if (layout.kind === 'ring' && pitch >= 12) {
      const angle = Math.atan2(y - middle.y, x - middle.x);
      const flipped = x < middle.x;
      const out = size / 2 + 5;
      if (Math.hypot(x - middle.x, y - middle.y) > 0.49 * scene.viewport.scale.x)
        pen.write(
          pen.shorten(name, 64),
          {x: x + out * Math.cos(angle), y: y + out * Math.sin(angle)},
          {angle: flipped ? angle + Math.PI : angle, align: flipped ? 'right' : 'left'},
        );
    } else if (layout.kind === 'lattice') {
      if (pitch >= 30) pen.write(pen.shorten(name, 2.5 * pitch), {x: x + size / 2 + 3, y: y + 9}, {align: 'left'});
    } else if (pitch >= 80 && folded)
      pen.write(pen.shorten(name, pitch - size - 8), {x: x + size / 2 + 4, y}, {align: 'left'});
    else if (pitch >= 56 && !folded) pen.write(pen.shorten(name, pitch - 6), {x, y: below + 10});
    else if (pitch >= 12 && isLeaf && !folded)
      pen.write(pen.shorten(name, 64), {x, y: below + 4}, {angle: -Math.PI / 2, align: 'right'});
  }
}

/** @type {(pen: Pen, scene: Scene) => void} */
function paintTierNames(
  pen,
  {
    viewport: {
      layout: {tiers, spots},
      frame,
      height,
    },
  },
) {
  pen.context.fillStyle = pen.colour('ground');
  pen.context.fillRect(0, 0, 76, height);
  tiers.forEach((members, rank) => {
    const y = frame.y + (spots[members[0]].y - 0.5) * frame.height;
    pen.write(rank === 0 ? 'LEAVES' : `TIER ${rank + 1}`, {x: 18, y: y - 7}, {align: 'left', colour: 'ink'});
    pen.write(count(members.length), {x: 18, y: y + 8}, {align: 'left'});
  });
}

/** @type {(pen: Pen, scene: Scene, colouring: Colouring) => void} */
export function paintFabric(pen, scene, colouring) {
  if (!scene.points.length) return;
  paintCables(pen, scene, colouring);
  // Cables would hide the small switches of a folded tier.
  const {layout, rowHeight} = scene.viewport;
  if (layout.rows > 1)
    for (const id of scene.switches)
      pen.square(scene.points[id], Math.min(rowHeight + 1, scene.size + 2)).fill('ground');
  paintTroubledCables(pen, scene);
  for (const id of scene.switches) {
    const own = scene.fabric.switches[id];
    pen.square(scene.points[id], scene.size).fill(own.present ? shade(heat(own, colouring), colouring) : 'ground');
    if (scene.size >= 7) pen.stroke('outline', 1);
  }
  paintLabels(pen, scene);
  paintSigns(pen, scene);
  if (scene.viewport.isTree) paintTierNames(pen, scene);
}

/** @type {(pen: Pen, scene: Scene, switches: number[], ends: [string, string]) => void} */
function paintHops(pen, {points, viewport}, switches, ends) {
  const first = points[switches[0]];
  const last = points[switches[switches.length - 1]];
  [first, last].forEach((from, index) => {
    const side = (first.x <= last.x ? -1 : 1) * (index ? -1 : 1);
    const host = {x: from.x + 14 * side, y: from.y + 44};
    pen.line([from, host]).stroke('chosen', 2.5);
    pen.disc(host, 5).fill('chosen');
    const name = pen.shorten(ends[index], 180);
    const half = pen.context.measureText(name).width / 2;
    const x = Math.max(half + 4, Math.min(viewport.width - half - 4, host.x + side * (half - 10)));
    pen.write(name, {x, y: host.y + 16}, {colour: 'ink'});
  });
  switches.forEach((id, hop) => {
    pen.disc(points[id], 10).fill('chosen').stroke('ground', 2);
    pen.write(String(hop + 1), {x: points[id].x, y: points[id].y + 0.5}, {colour: 'ground', halo: false});
  });
}

/** @type {(pen: Pen, scene: Scene, highlight: Highlight, colouring: Colouring) => void} */
export function paintHighlight(pen, scene, {switches, cables, ends}, colouring) {
  const isFan = !ends && cables.length > 1;
  for (const cable of cables) {
    const troubled = cable.state !== 'up';
    const colour = isFan ? shade(heat(cable, colouring), colouring) : 'chosen';
    pen.curve(scene.curveOf(cable)).stroke('ground', isFan ? 3.5 : 7);
    pen.stroke(troubled ? cable.state : colour, isFan ? 2 : 3, troubles[cable.state]?.dashes);
    if (troubled) paintBadge(pen, pointOn(scene.curveOf(cable), 0.5), cable.state);
  }
  if (ends && switches.length) return paintHops(pen, scene, switches, ends);
  for (const id of switches) {
    const {x, y} = scene.points[id];
    pen.square({x, y}, scene.size + 6).stroke('chosen', 2);
    pen.write(pen.shorten(scene.fabric.switches[id].name, 220), {x, y: y - scene.size / 2 - 13}, {colour: 'ink'});
  }
}

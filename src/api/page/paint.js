// Paints the map: the fabric on one canvas, and what is chosen or pointed at on another above it.
import {largest, sum} from './graph.js';
import {paintLabels, paintTags, paintTierNames} from './labels.js';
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
 * The states of a cable that is not simply up, the worst first. Each has a sign and a kind of line as well as a colour.
 * @type {Record<string, {sign: string, dashes: number[]}>}
 */
export const troubles = {
  down: {sign: '×', dashes: [7, 5]},
  flapping: {sign: 'F', dashes: [4, 3]},
  failing: {sign: '!', dashes: []},
  quarantined: {sign: 'Q', dashes: [2, 4]},
  inactive: {sign: 'I', dashes: [2, 4]},
  degraded: {sign: 'S', dashes: [12, 3]},
  disabled: {sign: 'O', dashes: [7, 5]},
  maintenance: {sign: 'M', dashes: [2, 4]},
  drained: {sign: 'D', dashes: [2, 4]},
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
  if (scene.viewport.gutter) paintTierNames(pen, scene);
}

/** @type {(pen: Pen, scene: Scene, switches: number[], ends: [string, string]) => void} */
function paintHops(pen, scene, switches, ends) {
  const {points, viewport} = scene;
  const first = points[switches[0]];
  const last = points[switches[switches.length - 1]];
  const tags = [first, last].map((from, index) => {
    const side = (first.x <= last.x ? -1 : 1) * (index ? -1 : 1);
    const host = {x: from.x + 14 * side, y: Math.min(from.y + 26, viewport.height - 24)};
    pen.line([from, host]).stroke('chosen', 2.5);
    pen.disc(host, 5).fill('chosen');
    return {text: ends[index], at: host, offsets: [15, 32, -15]};
  });
  paintTags(pen, viewport, tags);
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
  for (const id of switches) pen.square(scene.points[id], scene.size + 6).stroke('chosen', 2);
  const away = scene.size / 2 + 14;
  const tags = switches.map(id => ({
    text: scene.fabric.switches[id].label,
    at: scene.points[id],
    offsets: [-away, away],
  }));
  paintTags(pen, scene.viewport, tags);
}

// The names on the map. A name is written whole or in the short form of names.js, beside its own switch and over no
// other; where neither fits it is left out, until the map is zoomed.
import {count} from './format.js';
import {largest} from './graph.js';

/** @typedef {import('./pen.js').Pen} Pen */
/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./viewport.js').Point} Point */
/** @typedef {Point & {width: number, height: number}} Box  the point is its centre */

const lineHeight = 12;

/** @type {(a: Box, b: Box) => boolean} */
const overlap = (a, b) => 2 * Math.abs(a.x - b.x) < a.width + b.width && 2 * Math.abs(a.y - b.y) < a.height + b.height;

/**
 * The longest form in which all these switches' names fit: an index into their labels, or -1.
 * @type {(pen: Pen, scene: Scene, ids: number[], room: number) => number}
 */
const formThatFits = (pen, {fabric}, ids, room) =>
  [0, 1].findIndex(form => ids.every(id => pen.widthOf(fabric.switches[id].labels[form]) <= room));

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

/** @type {(pen: Pen, scene: Scene, members: number[], areLeaves: boolean) => void} */
function labelTier(pen, scene, members, areLeaves) {
  const {viewport, points, size, fabric} = scene;
  const ids = members.filter(id => viewport.shows(points[id]));
  if (!ids.length) return;
  if (areLeaves) for (const id of ids) paintHosts(pen, scene, id);
  const columns = [...new Set(members.map(id => points[id].x))].sort((a, b) => a - b);
  const apart = Math.min(viewport.frame.width, ...columns.slice(1).map((x, index) => x - columns[index]));
  /** @type {(room: number, place: (at: Point) => Point, manner?: Parameters<Pen['write']>[2]) => boolean} */
  const write = (room, place, manner) => {
    const form = formThatFits(pen, scene, ids, room);
    if (form >= 0) for (const id of ids) pen.write(fabric.switches[id].labels[form], place(points[id]), manner);
    return form >= 0;
  };
  if (viewport.layout.rows > 1) {
    if (viewport.rowHeight >= 10) write(apart - size - 12, ({x, y}) => ({x: x + size / 2 + 3, y}), {align: 'left'});
    return;
  }
  const isTop = !areLeaves && members === viewport.layout.tiers.at(-1);
  const drop = size / 2 + (areLeaves ? largest(ids.map(id => hostGrid(scene, fabric.switches[id].hosts).height)) : 0);
  if (write(apart - 8, ({x, y}) => ({x, y: y + (isTop ? -1 : 1) * (drop + 10)}))) return;
  const below = viewport.height - points[ids[0]].y - drop - 4;
  if (areLeaves && apart >= lineHeight)
    write(below, ({x, y}) => ({x, y: y + drop + 4}), {angle: -Math.PI / 2, align: 'right'});
}

/** @type {(pen: Pen, scene: Scene) => void} */
function labelRing(pen, scene) {
  const {viewport, points, middle, fabric} = scene;
  if (viewport.pitch < lineHeight) return;
  const out = scene.size / 2 + 5;
  const rim = scene.switches.filter(
    id => Math.hypot(points[id].x - middle.x, points[id].y - middle.y) > 0.49 * viewport.scale.x,
  );
  const form = formThatFits(pen, scene, rim, viewport.zoom * viewport.margins[0] - out);
  for (const id of form < 0 ? [] : rim) {
    const {x, y} = points[id];
    const angle = Math.atan2(y - middle.y, x - middle.x);
    const flipped = x < middle.x;
    pen.write(
      fabric.switches[id].labels[form],
      {x: x + out * Math.cos(angle), y: y + out * Math.sin(angle)},
      {angle: flipped ? angle + Math.PI : angle, align: flipped ? 'right' : 'left'},
    );
  }
}

/** @type {(pen: Pen, scene: Scene) => void} */
function labelLattice(pen, {viewport, points, size, fabric, switches}) {
  if (viewport.pitch < lineHeight) return;
  // A name also keeps clear of the space round other switches, in which it would read as theirs.
  const squares = switches.map(id => ({...points[id], width: size + 6, height: size + 12}));
  for (const form of [0, 1]) {
    const names = switches.map(id => fabric.switches[id].labels[form]);
    const boxes = switches.map((id, index) => ({
      x: points[id].x,
      y: points[id].y + size / 2 + 9,
      width: pen.widthOf(names[index]) + 4,
      height: lineHeight,
    }));
    const collides = boxes.some((box, own) =>
      boxes.some((other, index) => index !== own && (overlap(box, other) || overlap(box, squares[index]))),
    );
    if (!collides) return boxes.forEach((box, index) => pen.write(names[index], box));
  }
}

/** @type {(pen: Pen, scene: Scene) => void} */
export function paintLabels(pen, scene) {
  const {kind, tiers} = scene.viewport.layout;
  if (kind === 'ring') labelRing(pen, scene);
  else if (kind === 'lattice') labelLattice(pen, scene);
  else tiers.forEach((members, rank) => labelTier(pen, scene, members, rank === 0));
}

/** @type {(pen: Pen, scene: Scene) => void} */
export function paintTierNames(pen, {viewport: {layout, tierLevels, gutter, height}}) {
  pen.context.fillStyle = pen.colour('ground');
  pen.context.fillRect(0, 0, gutter, height);
  tierLevels.forEach((y, rank) => {
    pen.write(rank === 0 ? 'LEAVES' : `TIER ${rank + 1}`, {x: 18, y: y - 7}, {align: 'left', colour: 'ink'});
    pen.write(count(layout.tiers[rank].length), {x: 18, y: y + 8}, {align: 'left'});
  });
}

/**
 * Names on plates, for what is chosen. Each takes the first of its offsets downwards at which it covers no other.
 * @param {Pen} pen
 * @param {import('./viewport.js').Viewport} viewport
 * @param {{text: string, at: Point, offsets: number[]}[]} tags
 */
export function paintTags(pen, viewport, tags) {
  /** @type {Box[]} */
  const taken = [];
  for (const {text, at, offsets} of tags.filter(tag => viewport.shows(tag.at))) {
    const [width, height] = [pen.widthOf(text) + 10, lineHeight + 4];
    const x = Math.max(width / 2, Math.min(viewport.width - width / 2, at.x));
    const box = offsets
      .map(down => ({x, y: at.y + down, width, height}))
      .find(
        own =>
          own.y >= height / 2 && own.y <= viewport.height - height / 2 && !taken.some(other => overlap(own, other)),
      );
    if (!box) continue;
    taken.push(box);
    pen.context.fillStyle = pen.colour('chosen');
    pen.context.fillRect(x - width / 2, box.y - height / 2, width, height);
    pen.write(text, box, {colour: 'ground', halo: false});
  }
}

// The fabric's shapes on the screen for one position of the viewport, and what lies under the pointer.
import {range} from './graph.js';

/** @typedef {import('./fabric.js').Cable} Cable */
/** @typedef {import('./viewport.js').Point} Point */
/** @typedef {[Point, Point, Point]} Curve  start, control point and end */

const mostSingleCables = 3000;
const reach = 5;
const mostBow = 44;
const piecesOfACurve = 8;

/**
 * @param {Curve} curve
 * @param {number} along  from 0 to 1
 * @returns {Point}
 */
export function pointOn([start, control, end], along) {
  const a = (1 - along) ** 2;
  const b = 2 * along * (1 - along);
  const c = along ** 2;
  return {x: a * start.x + b * control.x + c * end.x, y: a * start.y + b * control.y + c * end.y};
}

/** @type {(point: Point, start: Point, end: Point) => number} */
function distanceToSegment({x, y}, start, end) {
  const right = end.x - start.x;
  const down = end.y - start.y;
  const along = Math.max(
    0,
    Math.min(1, ((x - start.x) * right + (y - start.y) * down) / (right ** 2 + down ** 2 || 1)),
  );
  return Math.hypot(x - start.x - along * right, y - start.y - along * down);
}

/**
 * @template Thing
 * @param {Thing[]} things
 * @param {(thing: Thing) => number} distance
 */
function nearest(things, distance) {
  let found;
  let least = reach;
  for (const thing of things) {
    const own = distance(thing);
    if (own < least) [found, least] = [thing, own];
  }
  return found;
}

export class Scene {
  /**
   * @param {import('./fabric.js').Fabric} fabric
   * @param {import('./viewport.js').Viewport} viewport
   */
  constructor(fabric, viewport) {
    this.fabric = fabric;
    this.viewport = viewport;
    this.size = viewport.switchSize;
    this.points = viewport.points();
    const shown = this.points.map(point => viewport.shows(point));
    const {frame, centre, scale} = viewport;
    this.middle = {x: frame.x + (0.5 - centre.x) * scale.x, y: frame.y + (0.5 - centre.y) * scale.y};
    this.switches = range(shown.length).filter(id => shown[id]);
    const sound = fabric.cables.filter(cable => cable.state === 'up' && (shown[cable.a] || shown[cable.b]));
    this.troubled = fabric.cables.filter(cable => cable.state !== 'up');
    this.single = sound.length > mostSingleCables ? [] : sound;
    this.bundled = sound.length > mostSingleCables ? sound : [];
  }

  /**
   * @param {Point} start
   * @param {Point} end
   * @param {number} [bow]  pixels to the side
   * @returns {Curve}
   */
  curveBetween(start, end, bow = 0) {
    const right = end.x - start.x;
    const down = end.y - start.y;
    const length = Math.hypot(right, down) || 1;
    const half = {x: start.x + right / 2, y: start.y + down / 2};
    const inward = this.viewport.layout.kind === 'ring' ? Math.min(0.7, (1.1 * length) / this.viewport.scale.x) : 0;
    const control = {
      x: half.x + inward * (this.middle.x - half.x) + (bow * down) / length,
      y: half.y + inward * (this.middle.y - half.y) - (bow * right) / length,
    };
    return [start, control, end];
  }

  /** @param {Cable} cable */
  curveOf(cable) {
    const start = this.points[Math.min(cable.a, cable.b)];
    const end = this.points[Math.max(cable.a, cable.b)];
    const detour = this.passesOver(cable)
      ? Math.min(mostBow, 0.14 * Math.hypot(end.x - start.x, end.y - start.y)) + this.size
      : 0;
    return this.curveBetween(start, end, detour + cable.strand * Math.min(7, this.size / 2));
  }

  /**
   * Whether a straight line would run through other switches, as one that wraps round a torus does.
   * @param {Cable} cable
   */
  passesOver({a, b}) {
    const {kind, spots} = this.viewport.layout;
    const {points} = this;
    if (kind !== 'lattice') return kind === 'tiers' && spots[a].y === spots[b].y;
    return [a, b].some(end =>
      this.fabric.graph.neighbours[end].some(
        other => other !== a && other !== b && distanceToSegment(points[other], points[a], points[b]) < 0.01,
      ),
    );
  }

  /**
   * The cables that are too many to draw, gathered by the blocks that they join.
   * @returns {{curve: Curve, cables: Cable[]}[]}
   */
  bundles() {
    const {spots} = this.viewport.layout;
    /** @type {Map<number, {start: Point, end: Point, cables: Cable[]}>} */
    const found = new Map();
    for (const cable of this.bundled) {
      const [low, high] = spots[cable.a].block < spots[cable.b].block ? [cable.a, cable.b] : [cable.b, cable.a];
      const key = spots[low].block * spots.length + spots[high].block;
      const bundle = found.get(key) ?? {start: {x: 0, y: 0}, end: {x: 0, y: 0}, cables: []};
      found.set(key, bundle);
      const count = bundle.cables.push(cable);
      for (const axis of /** @type {const} */ (['x', 'y'])) {
        bundle.start[axis] += (this.points[low][axis] - bundle.start[axis]) / count;
        bundle.end[axis] += (this.points[high][axis] - bundle.end[axis]) / count;
      }
    }
    return [...found.values()].map(({start, end, cables}) => ({curve: this.curveBetween(start, end), cables}));
  }

  /** @param {Point} point */
  switchAt({x, y}) {
    return nearest(this.switches, id => Math.hypot(this.points[id].x - x, this.points[id].y - y) - this.size / 2);
  }

  /** @param {Point} point */
  cableAt(point) {
    /** @type {(cable: Cable) => number} */
    const distance = cable => {
      const curve = this.curveOf(cable);
      const marks = range(piecesOfACurve + 1).map(mark => pointOn(curve, mark / piecesOfACurve));
      return Math.min(...marks.slice(1).map((end, index) => distanceToSegment(point, marks[index], end)));
    };
    return nearest(this.troubled, distance) ?? nearest(this.single, distance);
  }
}

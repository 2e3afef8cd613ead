// Where a layout lands on the screen. A tree zooms only sideways, so that all its tiers stay in sight.

import {membership} from './graph.js';

/** @typedef {{x: number, y: number}} Point */

const largestSwitch = 22;
const widestPitch = 150;
/** Below this width the tiers go without their names. */
const narrow = 560;
/** Pixels that a tier needs for its name, and that are kept between the rows of two tiers. */
const tierName = 30;
const tierGap = 14;

export class Viewport {
  width = 0;
  height = 0;
  zoom = 1;
  /** Pixels that the names take which point away from the fabric: under the leaves, or round a ring. */
  nameLength = 0;
  /** The point of the layout that is in the middle of the screen. */
  centre = {x: 0.5, y: 0.5};

  /** @param {import('./graph.js').Layout} layout */
  constructor(layout) {
    this.layout = layout;
  }

  get isTree() {
    return this.layout.kind === 'tiers';
  }

  /** Pixels at the left for the tiers' names. */
  get gutter() {
    return this.isTree && this.width >= narrow ? 76 : 0;
  }

  /** Pixels left free at each side. Names get no more than a share of the screen. */
  get margins() {
    const {kind, rows} = this.layout;
    const names = Math.min(this.nameLength, 0.22 * (kind === 'ring' ? Math.min(this.width, this.height) : this.height));
    if (kind === 'tiers') return [this.gutter + 12, 12, 36, rows > 1 ? 62 : Math.max(70, 56 + names)];
    return kind === 'ring' ? [names + 22, names + 22, names + 22, names + 22] : [34, 44, 38, 40];
  }

  /** Below this height the tiers would touch. */
  get leastHeight() {
    const {tiers, rows} = this.layout;
    return Math.max(280, 130 + tiers.length * Math.max(tierName + tierGap, 4 * rows + tierGap));
  }

  /** The screen less the margins. */
  get frame() {
    const [left, right, top, bottom] = this.margins;
    const width = Math.max(40, this.width - left - right);
    const height = Math.max(40, this.height - top - bottom);
    return {x: left + width / 2, y: top + height / 2, width, height};
  }

  /** Pixels for the layout's whole width and height. */
  get scale() {
    const {width, height} = this.frame;
    const {aspect, pitch} = this.layout;
    if (this.isTree) return {x: this.zoom * Math.min(width, widestPitch / pitch), y: height};
    // A lattice may be stretched a little to fill the screen; a ring stays round.
    const slack = this.layout.kind === 'lattice' ? 1.6 : 1;
    return {
      x: this.zoom * Math.min(width, slack * height * aspect),
      y: this.zoom * Math.min(height, (slack * width) / aspect),
    };
  }

  /** Pixels from one switch to the next. */
  get pitch() {
    return this.layout.pitch * this.scale.x;
  }

  /** The most pixels that one row of a tier can have. */
  get #rowRoom() {
    const {tiers, rows} = this.layout;
    return rows > 1 ? (this.frame.height / tiers.length - tierGap) / rows : Infinity;
  }

  get switchSize() {
    return Math.max(2, Math.min(this.layout.rows > 2 ? 12 : largestSwitch, 0.76 * Math.min(this.pitch, this.#rowRoom)));
  }

  /** Pixels from one row of a folded tier to the next. */
  get rowHeight() {
    return Math.min(this.pitch, this.#rowRoom, this.switchSize + 3);
  }

  /** Each tier's middle on the screen. Each gets the height that its rows need, and the layout shares out the rest. */
  get tierLevels() {
    const {frame, layout} = this;
    if (layout.tiers.length < 2) return layout.tiers.map(() => frame.y);
    const band = (layout.rows - 1) * this.rowHeight;
    const least = Math.max(tierName, band + this.rowHeight + tierGap);
    const rest = Math.max(0, frame.height - band - least * (layout.tiers.length - 1));
    const bottom = frame.y + (frame.height - band) / 2;
    return layout.tiers.map(([first], rank) => bottom - rank * least - (1 - layout.spots[first].y) * rest);
  }

  /** @returns {Point[]} */
  points() {
    const {frame, scale, centre, rowHeight, tierLevels} = this;
    const tier = membership(this.layout.tiers);
    return this.layout.spots.map((spot, id) => ({
      x: frame.x + (spot.x - centre.x) * scale.x,
      y: this.isTree ? tierLevels[tier[id]] + spot.row * rowHeight : frame.y + (spot.y - centre.y) * scale.y,
    }));
  }

  /** @param {Point} point */
  shows({x, y}) {
    return (
      x > -largestSwitch && x < this.width + largestSwitch && y > -largestSwitch && y < this.height + largestSwitch
    );
  }

  /** @param {Point} point */
  #showsWell({x, y}) {
    return x > this.gutter && x < this.width && y > 0 && y < this.height;
  }

  /**
   * @param {number} right  in pixels
   * @param {number} down
   */
  pan(right, down) {
    const slack = 0.5 - 0.5 / this.zoom;
    const {scale, centre} = this;
    /** @type {(place: number) => number} */
    const within = place => Math.max(0.5 - slack, Math.min(0.5 + slack, place));
    this.centre = {x: within(centre.x - right / scale.x), y: this.isTree ? 0.5 : within(centre.y - down / scale.y)};
  }

  /**
   * @param {number} factor
   * @param {Point} [fixed]  the point of the screen that stays where it is
   */
  magnify(factor, fixed = this.frame) {
    const before = this.zoom;
    const most = Math.max(1, (before * widestPitch) / this.pitch);
    this.zoom = Math.max(1, Math.min(most, before * factor));
    const shrink = 1 - this.zoom / before;
    this.pan((fixed.x - this.frame.x) * shrink, (fixed.y - this.frame.y) * shrink);
  }

  /**
   * Zooms out no further than it must to bring these switches into sight.
   * @param {number[]} switches
   */
  reveal(switches) {
    for (;;) {
      const all = this.points();
      const points = switches.map(id => all[id]);
      const {frame} = this;
      if (points.every(point => this.#showsWell(point))) return;
      /** @type {(places: number[]) => number} */
      const middle = places => (Math.min(...places) + Math.max(...places)) / 2;
      this.pan(frame.x - middle(points.map(({x}) => x)), frame.y - middle(points.map(({y}) => y)));
      const moved = this.points();
      if (this.zoom === 1 || switches.every(id => this.#showsWell(moved[id]))) return;
      this.magnify(0.7);
    }
  }
}

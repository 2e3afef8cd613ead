// Where a layout lands on the screen. A tree zooms only sideways, so that all its tiers stay in sight.

/** @typedef {{x: number, y: number}} Point */

const largestSwitch = 22;
const widestPitch = 150;
const margins = {tiers: [84, 24, 84, 128], lattice: [40, 90, 84, 64], ring: [80, 80, 76, 104]};

export class Viewport {
  width = 0;
  height = 0;
  zoom = 1;
  /** The point of the layout that is in the middle of the screen. */
  centre = {x: 0.5, y: 0.5};

  /** @param {import('./graph.js').Layout} layout */
  constructor(layout) {
    this.layout = layout;
  }

  get isTree() {
    return this.layout.kind === 'tiers';
  }

  /** The screen less the room for controls and labels. */
  get frame() {
    const [left, right, top, bottom] = margins[this.layout.kind];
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

  get switchSize() {
    return Math.max(2, Math.min(this.layout.rows > 2 ? 12 : largestSwitch, 0.76 * this.pitch));
  }

  /** Pixels from one row of a folded tier to the next. */
  get rowHeight() {
    return Math.min(this.pitch, this.switchSize + 3);
  }

  /** @returns {Point[]} */
  points() {
    const {frame, scale, centre} = this;
    const row = this.rowHeight;
    return this.layout.spots.map(spot => ({
      x: frame.x + (spot.x - centre.x) * scale.x,
      y: frame.y + (spot.y - centre.y) * scale.y + spot.row * row,
    }));
  }

  /** @param {Point} point */
  shows({x, y}) {
    return (
      x > -largestSwitch && x < this.width + largestSwitch && y > -largestSwitch && y < this.height + largestSwitch
    );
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
      if (points.every(point => this.shows(point))) return;
      /** @type {(places: number[]) => number} */
      const middle = places => (Math.min(...places) + Math.max(...places)) / 2;
      this.pan(frame.x - middle(points.map(({x}) => x)), frame.y - middle(points.map(({y}) => y)));
      const moved = this.points();
      if (this.zoom === 1 || switches.every(id => this.shows(moved[id]))) return;
      this.magnify(0.7);
    }
  }
}

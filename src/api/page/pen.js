// A canvas with the page's colours, and the few shapes that the map is made of.

/** @typedef {import('./viewport.js').Point} Point */

export class Pen {
  /**
   * Clears the canvas, and sizes it to the screen's pixels.
   * @param {HTMLCanvasElement} canvas
   */
  constructor(canvas) {
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.lineJoin = 'round';
    this.context.textBaseline = 'middle';
    this.style = getComputedStyle(canvas);
    this.context.font = `11px ${this.style.fontFamily}`;
    /** @type {Record<string, string>} */
    this.known = {};
  }

  /** @param {string} name  of a variable in the style sheet */
  colour(name) {
    return (this.known[name] ??= this.style.getPropertyValue(`--${name}`).trim());
  }

  /**
   * @param {string} colour
   * @param {number} width
   * @param {number[]} [dashes]
   */
  stroke(colour, width, dashes = []) {
    this.context.strokeStyle = this.colour(colour);
    this.context.lineWidth = width;
    this.context.setLineDash(dashes);
    this.context.stroke();
  }

  /** @param {string} colour */
  fill(colour) {
    this.context.fillStyle = this.colour(colour);
    this.context.fill();
    return this;
  }

  /** @param {import('./scene.js').Curve} curve */
  curve([start, control, end]) {
    this.context.beginPath();
    this.context.moveTo(start.x, start.y);
    // Most are straight, and a line is far quicker to draw.
    if (Math.hypot(start.x + end.x - 2 * control.x, start.y + end.y - 2 * control.y) < 1)
      this.context.lineTo(end.x, end.y);
    else this.context.quadraticCurveTo(control.x, control.y, end.x, end.y);
    return this;
  }

  /** @param {Point[]} points */
  line(points) {
    this.context.beginPath();
    for (const {x, y} of points) this.context.lineTo(x, y);
    return this;
  }

  /** @type {(centre: Point, side: number) => this} */
  square({x, y}, side) {
    const half = side / 2;
    const corners = [
      [1, -1],
      [1, 1],
      [-1, 1],
      [-1, -1],
      [1, -1],
    ];
    this.context.beginPath();
    if (side < 7) {
      this.context.rect(x - half, y - half, side, side);
      return this;
    }
    this.context.moveTo(x, y - half);
    corners
      .slice(1)
      .forEach(([right, down], index) =>
        this.context.arcTo(
          x + half * corners[index][0],
          y + half * corners[index][1],
          x + half * right,
          y + half * down,
          side / 5,
        ),
      );
    this.context.closePath();
    return this;
  }

  /** @type {(centre: Point, radius: number) => this} */
  disc({x, y}, radius) {
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
    return this;
  }

  /**
   * @param {string} text
   * @param {Point} at
   * @param {{colour?: string, align?: CanvasTextAlign, angle?: number, halo?: boolean}} [manner]
   */
  write(text, {x, y}, manner = {}) {
    const {context} = this;
    const {colour = 'quiet', align = 'center', angle = 0, halo = true} = manner;
    context.save();
    context.translate(x, y);
    context.rotate(angle);
    context.setLineDash([]);
    Object.assign(context, {
      textAlign: align,
      fillStyle: this.colour(colour),
      strokeStyle: this.colour('ground'),
      lineWidth: 4,
    });
    if (halo) context.strokeText(text, 0, 0);
    context.fillText(text, 0, 0);
    context.restore();
  }

  /** @param {string} text */
  widthOf(text) {
    return this.context.measureText(text).width;
  }
}

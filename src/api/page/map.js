// The map's keys, legend and tooltip, and when it is painted.
import {byId, element, fill} from './dom.js';
import {count, counted, percent} from './format.js';
import {followGestures} from './gestures.js';
import {largest} from './graph.js';
import {paintFabric, paintHighlight, troubles} from './paint.js';
import {Pen} from './pen.js';
import {go} from './place.js';
import {refill} from './refill.js';
import {Scene} from './scene.js';
import {Viewport} from './viewport.js';
import {badge} from './widgets.js';

/** @typedef {import('./fabric.js').Fabric} Fabric */
/** @typedef {import('./viewport.js').Point} Point */

const step = 80;
const zoomStep = 1.5;

/** @type {(fabric: Fabric, colouring: import('./paint.js').Colouring) => void} */
function showLegend({switches, cables}, colouring) {
  const states = new Set(
    [...cables, ...switches, ...switches.flatMap(own => own.hostTroubles)].map(({state}) => state),
  );
  const signs = Object.keys(troubles).filter(state => states.has(state));
  refill(byId('signs'), ...signs.map(badge));
  refill(byId('scale'), colouring === 'load' ? '0 to 100% load' : '0 to 10,000 errors an hour');
  byId('scale').className = `ramp ${colouring}`;
}

export class FabricMap {
  #base = /** @type {HTMLCanvasElement} */ (byId('fabric'));
  #overlay = /** @type {HTMLCanvasElement} */ (byId('overlay'));
  #tip = byId('tip');
  /** @type {Scene | undefined} */
  #scene;
  /** @type {import('./paint.js').Colouring} */
  #colouring = 'load';
  /** @type {import('./widgets.js').View['highlight']} */
  #chosen;
  /**
   * What lies under it is looked up at each painting, since that changes while it rests.
   * @type {Point | null}
   */
  #pointer = null;
  #paintIsDue = false;

  constructor() {
    new ResizeObserver(() => this.repaint()).observe(this.#base);
    followGestures(this.#overlay, {
      move: (right, down, factor, fixed) =>
        this.#move(viewport => {
          viewport.pan(right, down);
          viewport.magnify(factor, fixed);
        }),
      point: at => {
        this.#pointer = at;
        this.#paintOverlay();
      },
      click: at => go(this.#find(at)?.place ?? {}),
    });
    /** @type {Record<string, (viewport: Viewport) => void>} */
    const keys = {
      '+': viewport => viewport.magnify(zoomStep),
      '=': viewport => viewport.magnify(zoomStep),
      '-': viewport => viewport.magnify(1 / zoomStep),
      0: viewport => viewport.magnify(0),
      ArrowLeft: viewport => viewport.pan(step, 0),
      ArrowRight: viewport => viewport.pan(-step, 0),
      ArrowUp: viewport => viewport.pan(0, step),
      ArrowDown: viewport => viewport.pan(0, -step),
    };
    this.#overlay.addEventListener('keydown', event => {
      if (!(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      this.#move(keys[event.key]);
    });
    for (const button of byId('zoom').querySelectorAll('button'))
      button.addEventListener('click', () => this.#move(keys[button.value]));
  }

  /**
   * @param {Fabric} fabric
   * @param {import('./paint.js').Colouring} colouring
   */
  show(fabric, colouring) {
    const viewport = this.#scene?.viewport ?? new Viewport(fabric.layout);
    const pen = new Pen(this.#overlay);
    viewport.layout = fabric.layout;
    viewport.nameLength = largest(fabric.switches.map(({labels}) => pen.widthOf(labels[1])));
    byId('stage').style.minHeight = `${viewport.leastHeight}px`;
    showLegend(fabric, colouring);
    Object.assign(viewport, {width: this.#base.clientWidth, height: this.#base.clientHeight});
    this.#scene = new Scene(fabric, viewport);
    this.#colouring = colouring;
    this.#overlay.setAttribute(
      'aria-label',
      `Map of ${counted(fabric.switches.length, 'switch', 'switches')}, as ${fabric.layout.kind}. Arrows pan; plus and minus zoom.`,
    );
    this.repaint();
  }

  /**
   * @param {import('./widgets.js').View['highlight']} highlight
   * @param {boolean} reveal  whether to move the map so that it is in sight
   */
  choose(highlight, reveal) {
    this.#chosen = highlight;
    const switches = (this.#scene && highlight?.(this.#scene.fabric).switches) ?? [];
    this.#base.classList.toggle('dimmed', switches.length > 0);
    this.#move(viewport => reveal && viewport.reveal(switches));
  }

  repaint() {
    if (this.#paintIsDue) return;
    this.#paintIsDue = true;
    requestAnimationFrame(() => {
      this.#paintIsDue = false;
      if (!this.#scene) return;
      const {fabric, viewport} = this.#scene;
      Object.assign(viewport, {width: this.#base.clientWidth, height: this.#base.clientHeight});
      this.#scene = new Scene(fabric, viewport);
      paintFabric(new Pen(this.#base), this.#scene, this.#colouring);
      byId('bundled').hidden = !this.#scene.bundled.length;
      this.#paintOverlay();
    });
  }

  #paintOverlay() {
    if (!this.#scene) return;
    const pen = new Pen(this.#overlay);
    const found = this.#pointer && this.#find(this.#pointer);
    for (const highlight of [found?.highlight, this.#chosen?.(this.#scene.fabric)])
      if (highlight) paintHighlight(pen, this.#scene, highlight, this.#colouring);
    this.#tip.hidden = !found;
    this.#overlay.classList.toggle('pointing', Boolean(found));
    if (found && this.#pointer) this.#showTip(this.#pointer, found.lines, found.measured);
  }

  /**
   * Returns whether the map moved.
   * @param {(viewport: Viewport) => void} change
   */
  #move(change) {
    if (!this.#scene) return false;
    const {viewport} = this.#scene;
    const position = () => JSON.stringify([viewport.zoom, viewport.centre]);
    const before = position();
    change(viewport);
    this.repaint();
    return position() !== before;
  }

  /** @param {Point} at */
  #find({x, y}) {
    if (!this.#scene) return null;
    const {fabric} = this.#scene;
    const id = this.#scene.switchAt({x, y});
    if (id !== undefined) {
      const own = fabric.switches[id];
      const detail = own.present ? counted(own.hosts, 'host') : 'missing';
      return {place: {node: own.guid}, highlight: fabric.around(own.guid), lines: [own.name, detail], measured: own};
    }
    const cable = this.#scene.cableAt({x, y});
    if (!cable) return null;
    const [near, far] = [fabric.switches[cable.a], fabric.switches[cable.b]];
    return {
      place: {node: near.guid, port: String(cable.aPort)},
      highlight: {switches: [], cables: [cable]},
      lines: [`${near.name} port ${cable.aPort} – ${far.name} port ${cable.bPort}`, cable.state],
      measured: cable,
    };
  }

  /** @type {(at: Point, lines: string[], measured: {load: number | null, errors: number | null}) => void} */
  #showTip({x, y}, [title, detail], {load, errors}) {
    const notes = [detail, load !== null && `load ${percent(load)}`, errors && `${count(errors)} errors an hour`];
    fill(this.#tip, element('strong', title), notes.filter(Boolean).join(' · '));
    this.#tip.style.left = `${Math.max(0, Math.min(x + 14, this.#overlay.clientWidth - this.#tip.offsetWidth - 8))}px`;
    this.#tip.style.top = `${Math.min(y + 18, this.#overlay.clientHeight - this.#tip.offsetHeight - 8)}px`;
  }
}

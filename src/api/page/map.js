// The map's pointer and keys, and when it is painted.
import {byId, element, fill} from './dom.js';
import {count, counted, percent} from './format.js';
import {paintFabric, paintHighlight} from './paint.js';
import {Pen} from './pen.js';
import {go} from './place.js';
import {Scene} from './scene.js';
import {Viewport} from './viewport.js';

/** @typedef {import('./fabric.js').Cable} Cable */
/** @typedef {import('./paint.js').Highlight} Highlight */

const step = 80;
const zoomStep = 1.5;
const leastDrag = 4;

export class FabricMap {
  #base = /** @type {HTMLCanvasElement} */ (byId('fabric'));
  #overlay = /** @type {HTMLCanvasElement} */ (byId('overlay'));
  #tip = byId('tip');
  /** @type {Scene | undefined} */
  #scene;
  /** @type {import('./paint.js').Colouring} */
  #colouring = 'load';
  /** @type {Highlight | null} */
  #chosen = null;
  /** @type {Highlight | null} */
  #pointed = null;
  #paintIsDue = false;

  constructor() {
    new ResizeObserver(() => this.repaint()).observe(this.#base);
    this.#listenToPointer();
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
   * @param {import('./fabric.js').Fabric} fabric
   * @param {import('./paint.js').Colouring} colouring
   */
  show(fabric, colouring) {
    const viewport = this.#scene?.viewport ?? new Viewport(fabric.layout);
    if (viewport.layout !== fabric.layout) this.#chosen = this.#pointed = null;
    Object.assign(viewport, {layout: fabric.layout, width: this.#base.clientWidth, height: this.#base.clientHeight});
    this.#scene = new Scene(fabric, viewport);
    this.#colouring = colouring;
    this.#overlay.setAttribute(
      'aria-label',
      `Map of ${counted(fabric.switches.length, 'switch', 'switches')}, as ${fabric.layout.kind}. Arrows pan; plus and minus zoom.`,
    );
    this.repaint();
  }

  /**
   * @param {Highlight | null} highlight
   * @param {boolean} reveal  whether to move the map so that it is in sight
   */
  choose(highlight, reveal) {
    this.#chosen = highlight;
    this.#base.classList.toggle('dimmed', Boolean(highlight?.switches.length));
    this.#move(viewport => reveal && highlight && viewport.reveal(highlight.switches));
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
    const pen = new Pen(this.#overlay);
    for (const highlight of [this.#pointed, this.#chosen])
      if (highlight && this.#scene) paintHighlight(pen, this.#scene, highlight, this.#colouring);
  }

  /** @param {(viewport: Viewport) => void} change */
  #move(change) {
    if (this.#scene) change(this.#scene.viewport);
    this.repaint();
  }

  #listenToPointer() {
    const canvas = this.#overlay;
    let dragged = 0;
    canvas.addEventListener('pointerdown', event => {
      dragged = 0;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener('pointermove', event => {
      if (!event.buttons) return this.#point(event);
      dragged += Math.hypot(event.movementX, event.movementY);
      this.#point(null);
      this.#move(viewport => viewport.pan(event.movementX, event.movementY));
    });
    canvas.addEventListener('pointerleave', () => this.#point(null));
    canvas.addEventListener('click', event => dragged < leastDrag && go(this.#find(event)?.place ?? {}));
    canvas.addEventListener(
      'wheel',
      event => {
        event.preventDefault();
        const {deltaX, deltaY, offsetX: x, offsetY: y} = event;
        this.#point(null);
        this.#move(viewport => {
          viewport.magnify(Math.exp(-deltaY / 400), {x, y});
          viewport.pan(-deltaX, 0);
        });
      },
      {passive: false},
    );
  }

  /** @param {MouseEvent} event */
  #find({offsetX: x, offsetY: y}) {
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

  /** @param {PointerEvent | null} event */
  #point(event) {
    const found = event && this.#find(event);
    this.#pointed = found?.highlight ?? null;
    this.#tip.hidden = !found;
    this.#overlay.classList.toggle('pointing', Boolean(found));
    this.#paintOverlay();
    if (!found) return;
    const {
      lines: [title, detail],
      measured: {load, errors},
    } = found;
    const notes = [detail, load !== null && `load ${percent(load)}`, errors && `${count(errors)} errors an hour`];
    fill(this.#tip, element('strong', title), notes.filter(Boolean).join(' · '));
    this.#tip.style.left = `${Math.max(0, Math.min(event.offsetX + 14, this.#overlay.clientWidth - this.#tip.offsetWidth - 8))}px`;
    this.#tip.style.top = `${Math.min(event.offsetY + 18, this.#overlay.clientHeight - this.#tip.offsetHeight - 8)}px`;
  }
}

// Keeps the page in step with the daemon and with the address.
import {ask, Refusal} from './api.js';
import {colouring, showControls, wireControls} from './controls.js';
import {byId, element, refill} from './dom.js';
import {Events} from './events.js';
import {Fabric} from './fabric.js';
import {timeOfDay} from './format.js';
import {showHealth, showNotice} from './health.js';
import {FabricMap} from './map.js';
import {nodeView} from './node.js';
import {overview} from './overview.js';
import {pathView} from './path.js';
import {here} from './place.js';
import {portView} from './port.js';

const pollInterval = 2000;
const leastPause = 250;
const noFabric = {switches: [], cables: [], host_cables: []};

/** @param {number} milliseconds */
const sleep = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

class Page {
  #map = new FabricMap();
  #events = new Events(() => this.#onNews());
  #fabric = new Fabric(noFabric);
  /** What the status said when the map was fetched; empty if the map must be fetched anyway. */
  #edition = '';
  #heardAt = 0;
  #viewsAsked = 0;
  #isNewPlace = true;
  #wake = () => {};

  async run() {
    wireControls(() => {
      this.#isNewPlace = true;
      showControls();
      this.#showView();
    });
    showControls();
    // A hidden tab asks for nothing, and leaves the browser's few connections to the others.
    document.addEventListener('visibilitychange', () => (document.hidden ? this.#events.pause() : this.#wake()));
    for (;;) {
      const started = performance.now();
      const due = Promise.race([sleep(pollInterval), new Promise(resolve => (this.#wake = () => resolve(null)))]);
      if (!document.hidden) await this.#poll().catch(error => this.#showSilence(error));
      // However many events there are, the daemon spends a small share of its time on this page.
      await sleep(Math.min(pollInterval, leastPause + 2 * (performance.now() - started)));
      await due;
    }
  }

  #onNews() {
    this.#edition = '';
    this.#wake();
  }

  async #poll() {
    const status = await ask('status');
    this.#heardAt = Date.now();
    this.#events.follow();
    const edition = JSON.stringify([status.fabric, status.changes, status.counters]);
    const isNews = edition !== this.#edition;
    this.#edition = edition;
    if (isNews) this.#fabric = new Fabric(status.fabric ? await ask('map') : noFabric, this.#fabric);
    showHealth(status, this.#fabric);
    document.body.classList.toggle('blind', !status.fabric);
    if (isNews) await this.#showView();
  }

  /** @param {unknown} error */
  #showSilence(error) {
    this.#edition = '';
    document.title = 'No connection · Weft';
    const since = this.#heardAt ? ` What is shown is from ${timeOfDay(this.#heardAt)}.` : '';
    showNotice(
      `${error instanceof Refusal ? error.message : 'The daemon does not answer.'}${since} Trying again.`,
      'error',
    );
  }

  /** @returns {Promise<import('./widgets.js').View>} */
  async #view() {
    const {node, port, from, to} = here();
    const fabric = this.#fabric;
    if (from && to) return pathView(fabric, from, to);
    if (node) return port ? portView(fabric, node, Number(port)) : nodeView(fabric, node);
    return overview(fabric);
  }

  async #showView() {
    if (!this.#heardAt) return;
    const asked = ++this.#viewsAsked;
    const {content, highlight} = await this.#view().catch(error => ({
      content: [element('p.refusal', error instanceof Refusal ? error.message : 'The daemon does not answer.')],
      highlight: null,
    }));
    if (asked !== this.#viewsAsked) return;
    refill(byId('view'), ...content);
    this.#map.show(this.#fabric, colouring());
    this.#map.choose(highlight, this.#isNewPlace);
    if (this.#isNewPlace) byId('panel').scrollTop = 0;
    this.#isNewPlace = false;
  }
}

new Page().run();

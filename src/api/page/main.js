// Keeps the page in step with the daemon and with the address.
import {ask, reasonFor} from './api.js';
import {colouring, Controls} from './controls.js';
import {Events} from './events.js';
import {Fabric} from './fabric.js';
import {dateAndTime} from './format.js';
import {FabricMap} from './map.js';
import {Panel} from './panel.js';
import {clickIsOver} from './refill.js';
import {showNotice, showStatus, showTitle} from './status.js';

const leastPause = 1000;
const mostPause = 3000;
const noFabric = {switches: [], cables: [], host_cables: []};

class Page {
  #map = new FabricMap();
  #panel = new Panel(this.#map);
  #events = new Events();
  #controls = new Controls(() => this.#showPlace());
  #fabric = new Fabric(noFabric);
  /** @type {import('./status.js').HostCount} */
  #hosts = null;
  /** What the daemon said when the map was fetched; empty if the map must be fetched anyway. */
  #edition = '';
  #heardAt = 0;
  #wake = () => {};

  async run() {
    this.#showPlace();
    document.addEventListener('visibilitychange', () => this.#wake());
    for (;;) {
      const started = performance.now();
      // A hidden tab keeps its title true, and asks for no more than that takes.
      await (document.hidden ? this.#pollStatus() : this.#poll()).catch(error => this.#showSilence(error));
      // The larger the fabric, the longer the pause: the daemon spends a small share of its time on this page.
      const pause = document.hidden
        ? 10 * mostPause
        : Math.min(mostPause, leastPause + 2 * (performance.now() - started));
      await new Promise(resolve => setTimeout((this.#wake = () => resolve(null)), pause));
    }
  }

  #showPlace() {
    this.#controls.show();
    this.#map.show(this.#fabric, colouring());
    this.#panel.showPlace();
  }

  async #pollStatus() {
    showTitle({verdict: (await ask('status')).health.verdict});
  }

  async #poll() {
    const [status, newestEvent] = await Promise.all([ask('status'), this.#events.refresh()]);
    const edition = JSON.stringify([status.fabric, status.changes, status.counters, status.health, newestEvent]);
    const isNews = edition !== this.#edition;
    // The daemon says nothing of hosts while it cannot vouch for them.
    if (status.fabric && (isNews || !this.#hosts)) this.#hosts = await ask('hosts', {limit: '1'}).catch(() => null);
    if (isNews) {
      this.#fabric = new Fabric(status.fabric ? await ask('map') : noFabric, this.#fabric);
      this.#edition = edition;
    }
    this.#heardAt = Date.now();
    await clickIsOver();
    showStatus(status, this.#fabric, this.#hosts);
    if (isNews) this.#map.show(this.#fabric, colouring());
    this.#panel.refresh(status, this.#fabric, isNews);
  }

  /** @param {unknown} error */
  #showSilence(error) {
    this.#edition = '';
    showTitle({verdict: 'silent'});
    const since = this.#heardAt ? ` What is shown is from ${dateAndTime(this.#heardAt)}.` : '';
    showNotice(`${reasonFor(error)}${since} Trying again.`, 'error');
  }
}

new Page().run();

// The side panel: which view it shows, and when that is asked for again. Only the latest request's answer is shown.
import {reasonFor} from './api.js';
import {cablingView} from './cabling.js';
import {byId, element, withAttributes} from './dom.js';
import {findingsView} from './findings.js';
import {hostsView, hostView} from './hosts.js';
import {jobsView, jobView} from './jobs.js';
import {nodeView} from './node.js';
import {overview} from './overview.js';
import {pathView} from './path.js';
import {here, link, subject} from './place.js';
import {clickIsOver, refill} from './refill.js';
import {showTitle} from './status.js';
import {remark} from './widgets.js';

/** @typedef {import('./api.js').Status} Status */
/** @typedef {import('./fabric.js').Fabric} Fabric */
/** @typedef {import('./widgets.js').View} View */

const tabs = {Overview: '', Findings: 'findings', Hosts: 'hosts', Jobs: 'jobs', Cabling: 'cabling'};

/** @type {(status: Status, fabric: Fabric) => Promise<View>} */
async function viewHere(status, fabric) {
  const {view, host, job, node, port, from, to} = here();
  if (from && to) return pathView(fabric, from, to);
  if (node) return nodeView(status, node, port);
  if (host) return hostView(host);
  if (job) return jobView(job);
  if (view === 'jobs') return jobsView();
  if (view === 'findings') return findingsView();
  if (view === 'hosts') return hostsView();
  if (view === 'cabling') return cablingView();
  return overview(status, fabric);
}

function showTabs() {
  const links = Object.entries(tabs).map(([name, view]) =>
    withAttributes(link({view}, name), {'aria-current': String(subject() === (view && `view=${view}`))}),
  );
  refill(byId('tabs'), ...links);
}

/** On a narrow screen the panel lies below the map. */
function bringIntoSight() {
  byId('panel').scrollTop = 0;
  if (subject() && byId('view').getBoundingClientRect().top > 0.6 * innerHeight) byId('panel').scrollIntoView();
}

export class Panel {
  /** @type {[Status, Fabric] | undefined} */
  #known;
  /** @type {string | undefined} */
  #subject;
  /** @type {Promise<View> | undefined} */
  #awaited;
  #isOutdated = true;
  #isNewPlace = true;

  /** @param {import('./map.js').FabricMap} map */
  constructor(map) {
    this.map = map;
  }

  showPlace() {
    showTabs();
    if (subject() !== this.#subject) {
      this.#subject = subject();
      this.#isNewPlace = true;
      // The last view must not pass for this one while the answer is on its way.
      this.#show({title: '', content: [remark('Loading…')]});
    }
    this.#load();
  }

  /** @type {(status: Status, fabric: Fabric, isNews: boolean) => void} */
  refresh(status, fabric, isNews) {
    this.#known = [status, fabric];
    // The overview is made from the status alone, so it costs no request.
    this.#isOutdated ||= isNews || !this.#subject;
    if (this.#isOutdated && !this.#awaited) this.#load();
  }

  async #load() {
    if (!this.#known) return;
    this.#isOutdated = false;
    const asked = (this.#awaited = viewHere(...this.#known));
    const view = await asked.catch(error => {
      this.#isOutdated = true;
      return {title: '', content: [element('p.refusal', reasonFor(error))]};
    });
    await clickIsOver();
    if (asked !== this.#awaited) return;
    this.#awaited = undefined;
    this.#show(view);
    if (this.#isNewPlace) bringIntoSight();
    this.#isNewPlace = false;
  }

  /** @param {View} view */
  #show({title, content, highlight}) {
    refill(byId('view'), ...content);
    showTitle({view: title});
    this.map.choose(highlight, this.#isNewPlace);
  }
}

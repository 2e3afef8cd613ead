// The strip of figures across the top, the notice above it, and the tab's title. The verdict is the daemon's own.
import {byId, element} from './dom.js';
import {count, counted, duration, percent} from './format.js';
import {largest, sum} from './graph.js';
import {link} from './place.js';
import {refill} from './refill.js';

/** @typedef {import('./api.js').Status} Status */
/** @typedef {import('./fabric.js').Fabric} Fabric */
/** @typedef {{total: number, unwell: number} | null} HostCount */

const verdicts = {
  well: 'All well',
  faults: 'Faults',
  unchecked: 'Not checked',
  standing_by: 'Standing by',
  silent: 'No connection',
};

/** @type {{view?: string, verdict?: keyof typeof verdicts, manager?: string}} */
const title = {};

/** @param {typeof title} change */
export function showTitle(change) {
  const {view, verdict, manager} = Object.assign(title, change);
  document.title = [view, verdict && verdicts[verdict], manager ? `Weft on ${manager}` : 'Weft']
    .filter(Boolean)
    .join(' · ');
}

/** @type {(name: string, figure: string | Node, detail: string) => HTMLElement} */
const tile = (name, figure, detail) =>
  element('div.tile', element('span', name), element('strong', figure), element('small', detail));

/** @param {import('./api.js').Health} health */
function verdictTile({verdict, summary, critical}) {
  const made = tile('Subnet', link({}, verdicts[verdict]), summary);
  made.classList.add(critical ? 'critical' : verdict);
  return made;
}

/** @type {(status: Status, fabric: Fabric, hosts: HostCount) => Node[]} */
function fabricTiles({fabric: census, routing, changes, last_change_seconds}, {cables}, hosts) {
  if (!census) return [];
  const loads = cables.flatMap(({load}) => load ?? []);
  return [
    tile(
      'Hosts',
      link({view: 'hosts'}, hosts ? count(hosts.total) : '–'),
      hosts?.unwell ? `${count(hosts.unwell)} in trouble` : counted(census.hosts, 'rail'),
    ),
    tile('Switches', count(census.switches), counted(census.cables, 'cable')),
    tile(
      'Trunk load',
      loads.length ? percent(sum(loads) / loads.length) : '–',
      loads.length ? `busiest ${percent(largest(loads))}` : 'not measured',
    ),
    tile('Routing', routing?.engine ?? 'none', routing?.verified ? 'verified' : 'not verified'),
    tile('Changes', count(changes), changes ? `the last took ${duration(last_change_seconds)}` : 'since bring-up'),
  ];
}

/**
 * @param {string} text  empty for none
 * @param {'error' | 'info'} tone
 */
export function showNotice(text, tone) {
  refill(Object.assign(byId('notice'), {hidden: !text, className: tone}), text);
  document.body.classList.toggle('stale', tone === 'error');
}

/** @param {Status} status */
function whatIsMissing({state, managers, fabric, counters}) {
  const master = managers.find(manager => manager.state === 'master');
  if (state === 'standby')
    return `This manager stands by, and has no map.${master ? ` Open the page of the master, on ${master.node}.` : ''}`;
  if (!fabric) return 'This manager has no view of the fabric yet. The events say what it is doing.';
  if (!counters.enabled)
    return 'Counters are off. For load and errors, run weft counters on, or start weftd with --perfmgr.';
  return counters.sweeps < 2 ? 'Load appears after the second sweep of the counters.' : '';
}

/** @type {(status: Status, fabric: Fabric, hosts: HostCount) => void} */
export function showStatus(status, fabric, hosts) {
  const [own] = status.managers;
  refill(byId('manager'), `${status.state}${own ? ` on ${own.node}` : ''} · version ${status.version}`);
  refill(byId('health'), verdictTile(status.health), ...fabricTiles(status, fabric, hosts));
  showTitle({verdict: status.health.verdict, manager: own?.node});
  showNotice(whatIsMissing(status), 'info');
  document.body.classList.toggle('blind', !status.fabric);
}

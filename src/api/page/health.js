// The strip of figures across the top, and the notice that explains what is missing from it.
import {byId, element, refill} from './dom.js';
import {troubleOrder} from './fabric.js';
import {count, counted, duration, percent} from './format.js';
import {largest, sum} from './graph.js';

/** @typedef {import('./api.js').Status} Status */
/** @typedef {import('./fabric.js').Fabric} Fabric */

/** @type {(title: string, figure: string, detail: string, tone?: string | false) => Node} */
const tile = (title, figure, detail, tone) =>
  element(
    tone ? `div.tile.${tone}` : 'div.tile',
    element('span', title),
    element('strong', figure),
    element('small', detail),
  );

/** @type {(status: Status, fabric: Fabric) => Node[]} */
function masterTiles(status, {switches, cables}) {
  const {fabric: census, routing, subnet_up, changes, last_change_seconds} = status;
  if (!census) return [];
  const troubles = Object.entries(census).filter(([state, number]) => number && troubleOrder.includes(state));
  const faults = troubles.map(([state, number]) => `${counted(number, 'cable')} ${state}`);
  if (status.troubles.length) faults.unshift(`${counted(status.troubles.length, 'trouble')} of the manager`);
  const missing = switches.filter(({present}) => !present).length;
  const loads = cables.flatMap(({load}) => load ?? []);
  const hostsDown = sum(switches.map(own => own.hostTroubles.filter(({state}) => state === 'down').length));
  const [verdict, tone] = !subnet_up
    ? ['Not up', 'down']
    : faults.length || missing
      ? ['Up, with faults', 'failing']
      : ['Healthy', 'up'];
  return [
    tile('Subnet', verdict, faults.join(', ') || 'every cable is up', tone),
    tile('Hosts', count(census.hosts), hostsDown ? `${count(hostsDown)} down` : 'none down', hostsDown > 0 && 'down'),
    tile(
      'Switches',
      count(census.switches),
      missing ? `${count(missing)} missing` : counted(census.cables, 'cable'),
      missing > 0 && 'down',
    ),
    tile(
      'Trunk load',
      loads.length ? percent(sum(loads) / loads.length) : '–',
      loads.length ? `busiest ${percent(largest(loads))}` : 'not measured',
    ),
    tile(
      'Routing',
      routing?.engine ?? 'none',
      routing?.verified ? 'complete, deadlock-free' : 'not verified',
      !routing?.verified && 'down',
    ),
    tile(
      'Last change',
      changes ? duration(last_change_seconds) : '–',
      changes ? `${count(changes)} since bring-up` : 'none since bring-up',
    ),
  ];
}

/**
 * @param {string} text  empty for none
 * @param {'error' | 'warning' | 'sent'} tone
 */
export function showNotice(text, tone) {
  refill(Object.assign(byId('notice'), {hidden: !text, className: tone}), text);
  document.body.classList.toggle('stale', tone === 'error');
}

/** @type {(status: Status, fabric: Fabric) => void} */
export function showHealth(status, fabric) {
  const [own] = status.managers;
  const master = status.managers.find(({state}) => state === 'master');
  refill(byId('manager'), `${status.state}${own ? ` on ${own.node}` : ''} · version ${status.version}`);
  const tiles = masterTiles(status, fabric);
  refill(
    byId('health'),
    ...(tiles.length ? tiles : [tile('This manager', status.state, 'only the master has a map', 'failing')]),
  );
  document.title = `${byId('health').querySelector('strong')?.textContent} · Weft`;

  const standing = `This manager stands by.${master ? ` Open the page of the master, on ${master.node}.` : ''}`;
  const troubles = status.troubles.map(
    ({code, file, cause, remedy}) => `${code} ${file ? `${file}: ` : ''}${cause} ${remedy}`,
  );
  if (status.state === 'standby') showNotice([...troubles, standing].join('\n'), 'warning');
  else if (troubles.length) showNotice(troubles.join('\n'), 'warning');
  else if (!status.fabric)
    showNotice('This manager has no view of the fabric yet. The events below say what it is doing.', 'warning');
  else if (!status.counters.enabled)
    showNotice(
      'Counters are off, so there is no load and there are no errors to show. Run weft counters on, or start weftd with --perfmgr.',
      'sent',
    );
  else showNotice(status.counters.sweeps < 2 ? 'Load appears after the second sweep of the counters.' : '', 'sent');
}

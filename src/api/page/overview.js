// The side panel while nothing is chosen: what is wrong, what is planned, what is busy, and who manages the fabric.
import {element, keyed, table, withAttributes} from './dom.js';
import {findingList} from './findings.js';
import {count} from './format.js';
import {link} from './place.js';
import {gauge, leftOut, remark, siteLink, timestamp} from './widgets.js';

/** @typedef {import('./api.js').Status} Status */
/** @typedef {import('./dom.js').Child} Child */
/** @typedef {import('./fabric.js').Fabric} Fabric */

const mostFaults = 12;
const mostOfACode = 2;
const mostOrders = 20;
const mostBusy = 8;

/** @type {(title: string, ...content: Child[]) => Node} */
const section = (title, ...content) => keyed(title, element('section', element('h3', title), ...content));

/** @param {import('./api.js').Health} health */
function faults({findings, critical, warning, planned, accepted}) {
  const shown = findings
    .filter(({severity}) => severity === 'critical' || severity === 'warning')
    .filter((own, _, each) => each.filter(({code}) => code === own.code).indexOf(own) < mostOfACode)
    .slice(0, mostFaults);
  const all = critical + warning + planned + accepted;
  return section(
    'Needs attention',
    findingList(shown) || remark('No fault has been found.'),
    all > shown.length && link({view: 'findings'}, `All findings (${count(all)})`),
  );
}

/** @param {Status} status */
function plannedWork({drains, disabled_ports, maintenance}) {
  const orders = [
    ...maintenance.map(order => ({...order, kind: 'maintenance', what: element('span', order.name)})),
    ...disabled_ports.map(order => ({...order, kind: 'disabled', what: siteLink(order)})),
    ...drains.map(order => ({...order, kind: 'drained', what: siteLink(order)})),
  ];
  const items = orders.slice(0, mostOrders).map(({kind, what, reason, by, time}) => {
    const head = element('header', element('b', kind), time && element('small', 'since ', timestamp(time)));
    const note = [reason, by && `by ${by}`].filter(Boolean).join(' · ');
    return keyed(`${kind} ${what.textContent}`, element('li.planned', head, what, note && remark(note)));
  });
  const rest = leftOut(orders.length, items.length, 'weft maintenance list');
  return items.length > 0 && section('Planned work', element('ul.cards', ...items), rest);
}

/** @param {Fabric} fabric */
function busiest({switches, cables}) {
  /** @type {(cable: import('./fabric.js').Cable) => string} */
  const keyOf = ({a, aPort}) => `${switches[a].guid}:${aPort}`;
  // The rows keep their order under a mouse, which may be about to click one.
  const pointed = matchMedia('(hover: hover)').matches ? document.querySelectorAll('.rows:hover > li') : [];
  const held = [...pointed].map(row => row.getAttribute('data-key'));
  const busy = held.length
    ? held.flatMap(key => cables.find(cable => keyOf(cable) === key) ?? [])
    : cables.filter(({load}) => load).sort((a, b) => Number(b.load) - Number(a.load));
  const rows = busy.slice(0, mostBusy).map(cable => {
    const {a, aPort, b, bPort, load} = cable;
    const row = link(
      {node: switches[a].guid, port: String(aPort)},
      element('span', `${switches[a].label} port ${aPort}`),
      gauge(load),
      element('small', `to ${switches[b].label} port ${bPort}`),
    );
    return keyed(
      keyOf(cable),
      withAttributes(element('li', row), {title: `${switches[a].name} to ${switches[b].name}`}),
    );
  });
  return rows.length > 0 && section('Busiest cables between switches', element('ul.rows', ...rows));
}

/** @param {Status} status */
function managers({managers: all, peers}) {
  /** @type {(peer?: Status['peers'][number]) => Child} */
  const journal = peer => peer && (peer.in_step ? 'in step' : element('span.state.warning', 'not in step'));
  const rows = [
    ...all.map(({node, guid, state, priority, is_this_one}) => [
      node,
      state,
      String(priority),
      is_this_one ? 'this one' : journal(peers.find(peer => peer.guid === guid)),
    ]),
    ...peers.filter(peer => !all.some(({guid}) => guid === peer.guid)).map(peer => [peer.url, '–', '–', journal(peer)]),
  ];
  return rows.length > 1 && section('Managers', table(['On', 'State', 'Priority', 'Peer'], rows));
}

/** @type {(status: Status, fabric: Fabric) => import('./widgets.js').View} */
export const overview = (status, fabric) => ({
  title: '',
  content: [faults(status.health), plannedWork(status), managers(status), busiest(fabric)],
});

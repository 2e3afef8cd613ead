// The side panel for a node and its ports.
import {ask, Refusal} from './api.js';
import {element, facts, table} from './dom.js';
import {findingList} from './findings.js';
import {count} from './format.js';
import {link} from './place.js';
import {portView} from './port.js';
import {virtualPortList} from './virtual.js';
import {badge, errorRate, gauge, siteLink} from './widgets.js';

/** @type {(guid: string, port: import('./api.js').Port) => import('./dom.js').Child[]} */
function portRow(guid, {port, lid, state, peer, rate, counters, peer_counters}) {
  const place = {node: guid, port: String(port)};
  return [
    link(place, String(port)),
    element(
      'div.lines',
      peer && siteLink(peer),
      element('small', [rate, lid && `LID ${lid} here`].filter(Boolean).join(' · ')),
      errorRate(counters?.errors_per_hour, 'at this end'),
      errorRate(peer_counters?.errors_per_hour, 'at the far end'),
    ),
    link(place, state === 'up' && counters ? gauge(counters.load) : badge(state)),
  ];
}

/**
 * @param {import('./api.js').Status} status
 * @param {string} name  which may name a port too, as a host's LID does
 * @param {string} [number]  of a port
 * @returns {Promise<import('./widgets.js').View>}
 */
export async function nodeView({health}, name, number) {
  const {node, ports} = await ask('node', {name});
  const port = number ? ports.find(other => other.port === Number(number)) : node.named_port;
  if (number && !port) throw new Refusal(`${node.name} has no such port.`);
  const findings = health.findings.filter(({nodes}) =>
    nodes.some(site => site.guid === node.guid && (!port || !site.port || site.port === port.port)),
  );
  if (port) return portView(node, port, findings);

  const used = ports.filter(({peer}) => peer);
  const unused = ports.length - used.length;
  const content = [
    element('h2', node.name),
    facts({
      Kind: node.present ? node.type : `${node.type}, missing`,
      LID: node.lid > 0 && (node.type === 'switch' || used.length < 2) && String(node.lid),
      GUID: node.guid,
      Host: node.host && link({host: node.host}, node.host),
      'Unused ports': unused > 0 && count(unused),
    }),
    element('p.actions', link({from: node.guid}, 'Trace a path from here')),
    table(
      ['Port', 'Leads to', 'Sending'],
      used.map(each => portRow(node.guid, each)),
    ),
    virtualPortList(used),
    findingList(findings),
  ];
  return {
    title: node.name,
    content,
    highlight: fabric =>
      node.type === 'switch' ? fabric.around(node.guid) : fabric.at(used.flatMap(({peer}) => peer ?? [])),
  };
}

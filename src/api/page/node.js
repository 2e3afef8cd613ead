// The side panel for a node and its ports.
import {ask} from './api.js';
import {element, facts, table} from './dom.js';
import {count} from './format.js';
import {link} from './place.js';
import {badge, gauge, portLink} from './widgets.js';

/** @type {(guid: string, port: import('./api.js').Port) => import('./dom.js').Child[]} */
function portRow(guid, {port, state, peer, rate, counters}) {
  return [
    link({node: guid, port: String(port)}, String(port)),
    peer && link({node: peer.guid}, peer.node),
    element('small', counters?.errors_per_hour ? `${count(counters.errors_per_hour)} errors/h` : rate),
    link({node: guid, port: String(port)}, state === 'up' && counters ? gauge(counters.load) : badge(state)),
  ];
}

/**
 * @param {import('./fabric.js').Fabric} fabric
 * @param {string} name
 * @returns {Promise<import('./widgets.js').View>}
 */
export async function nodeView(fabric, name) {
  const {node, ports} = await ask('node', {name});
  const used = ports.filter(({peer}) => peer);
  const unused = ports.filter(({port, peer}) => port > 0 && !peer).length;
  const content = [
    element('h2', node.name),
    facts({
      Kind: node.present ? node.type : `${node.type}, missing`,
      LID: node.lid > 0 && String(node.lid),
      GUID: node.guid,
      'Cabled to': node.attached_to && portLink(node.attached_to),
      'Unused ports': unused > 0 && count(unused),
    }),
    element('p.actions', link({from: node.guid}, 'Trace a path from here')),
    table(
      ['Port', 'Leads to', 'Link', 'Sending'],
      used.map(port => portRow(node.guid, port)),
    ),
  ];
  return {
    content,
    highlight: node.type === 'switch' ? fabric.around(node.guid) : fabric.at(used.flatMap(({peer}) => peer ?? [])),
  };
}

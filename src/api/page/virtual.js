// The virtual ports of a host, an adapter or one of its ports.
import {element, keyed, table} from './dom.js';
import {counted} from './format.js';

/** @typedef {import('./api.js').VirtualPort} VirtualPort */

/** @type {(port: VirtualPort, saysWhere: boolean) => import('./dom.js').Child[]} */
function virtualRow({at, index, guid, description, state, lid, own_lid, pkeys}, saysWhere) {
  return [
    element(
      'div.lines',
      `${index}: ${guid}`,
      description && element('small', description),
      saysWhere && element('small', `on ${at.node} port ${at.port}`),
    ),
    element(
      'div.lines',
      element(state === 'active' ? 'span.state' : 'span.state.warning', state),
      lid !== null && element('small', `LID ${lid}${own_lid ? '' : ', shared'}`),
      element('small', pkeys.join(' ')),
    ),
  ];
}

/**
 * @param {{virtual_ports: VirtualPort[]}[]} owners  the physical ports
 */
export function virtualPortList(owners) {
  const rows = owners.flatMap(({virtual_ports}) => virtual_ports.map(port => virtualRow(port, owners.length > 1)));
  const heading = element('h3', counted(rows.length, 'virtual port'));
  return rows.length > 0 && keyed('virtual', element('div', heading, table(['Index and GUID', 'State and P_Keys'], rows)));
}

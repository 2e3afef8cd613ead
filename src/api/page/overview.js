// The side panel while nothing is chosen: what is wrong, and what is busy.
import {element} from './dom.js';
import {worstFirst} from './fabric.js';
import {count} from './format.js';
import {link} from './place.js';
import {badge, gauge, remark} from './widgets.js';

/** @typedef {import('./fabric.js').Fabric} Fabric */
/** @typedef {import('./place.js').Place} Place */
/** @typedef {{place: Place, near: string, far: string, state: string, errors?: number | null}} Row */

const mostTroubles = 50;
const mostBusy = 8;

/** @type {(fabric: Fabric, cable: import('./fabric.js').Cable) => Row} */
function cableRow({switches}, {a, aPort, b, bPort, state, errors}) {
  const place = {node: switches[a].guid, port: String(aPort)};
  return {place, near: `${switches[a].name} port ${aPort}`, far: `to ${switches[b].name} port ${bPort}`, state, errors};
}

/**
 * A switch that is missing gets one row, in place of one for each of its cables.
 * @type {(fabric: Fabric) => Row[]}
 */
function troubleRows(fabric) {
  const {switches, cables} = fabric;
  return [
    ...switches
      .filter(({present}) => !present)
      .map(({guid, name}) => ({place: {node: guid}, near: name, far: 'the whole switch', state: 'down'})),
    ...cables
      .filter(({a, b, state}) => state !== 'up' && switches[a].present && switches[b].present)
      .sort(worstFirst)
      .map(cable => cableRow(fabric, cable)),
    ...switches
      .filter(({present}) => present)
      .flatMap(own =>
        own.hostTroubles.map(({port, name, state}) => ({
          place: {node: own.guid, port: String(port)},
          near: name,
          far: `on ${own.name} port ${port}`,
          state,
        })),
      )
      .sort(worstFirst),
  ];
}

/** @type {(row: Row, figure: Node) => Node} */
const item = ({place, near, far, errors}, figure) =>
  element(
    'li',
    link(
      place,
      element('span', near),
      figure,
      element('small', far),
      errors ? element('small', `${count(errors)} errors/h`) : null,
    ),
  );

/**
 * @param {Fabric} fabric
 * @returns {import('./widgets.js').View}
 */
export function overview(fabric) {
  const troubles = troubleRows(fabric);
  const busy = fabric.cables
    .filter(({load}) => load)
    .sort((a, b) => Number(b.load) - Number(a.load))
    .slice(0, mostBusy);
  const content = [
    element('h3', 'Needs attention'),
    troubles.length
      ? element('ul.rows', ...troubles.slice(0, mostTroubles).map(row => item(row, badge(row.state))))
      : remark('Nothing. Every cable is up.'),
    troubles.length > mostTroubles && remark(`And ${count(troubles.length - mostTroubles)} more: see weft links.`),
    busy.length > 0 && element('h3', 'Busiest cables between switches'),
    element('ul.rows', ...busy.map(cable => item(cableRow(fabric, cable), gauge(cable.load)))),
  ];
  return {content, highlight: null};
}

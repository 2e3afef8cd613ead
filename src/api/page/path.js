// The side panel for a traced path.
import {ask} from './api.js';
import {element, facts} from './dom.js';
import {counted} from './format.js';
import {link} from './place.js';
import {badge, errorRate, gauge, siteLink} from './widgets.js';

/**
 * @param {import('./fabric.js').Fabric} fabric
 * @param {string} from
 * @param {string} to
 * @returns {Promise<import('./widgets.js').View>}
 */
export async function pathView(fabric, from, to) {
  const path = await ask('path', {from, to});
  const ends = [...path.hops.map(hop => hop.from), path.to];
  const {switches} = fabric.at(ends);
  /**
   * A node, numbered as on the map if it is a switch.
   * @type {(end: import('./api.js').End) => Node[]}
   */
  const stop = ({node, guid, port}) => [
    element('b', fabric.ids.has(guid) && String(1 + switches.findIndex(id => id === fabric.ids.get(guid)))),
    fabric.ids.has(guid) ? link({node: guid}, node) : siteLink({node, guid, port}),
  ];
  const hops = path.hops.map(({from: near, to: far, lane: vl, rate, state, load, errors_per_hour}) =>
    element(
      'li',
      ...stop(near),
      element(
        'small',
        link({node: near.guid, port: String(near.port)}, `port ${near.port}`),
        ` → ${far.port} · ${rate} · VL ${vl}`,
      ),
      state === 'up' ? gauge(load) : badge(state),
      errorRate(errors_per_hour, 'on this cable'),
    ),
  );
  const content = [
    element('h2', `Path through ${counted(switches.length, 'switch', 'switches')}`),
    element('ol.hops', ...hops, element('li', ...stop(path.to))),
    facts({
      LIDs: `${path.source_lid} → ${path.destination_lid}`,
      Partition: `${path.partition} (${path.pkey})`,
      Rate: `${path.gigabits} Gb/s`,
      MTU: String(path.mtu),
      SL: String(path.sl),
      'QoS level': path.qos?.level,
    }),
    element('p.actions', link({from: to, to: from}, 'Trace the way back')),
  ];
  return {
    title: `${path.from.node} → ${path.to.node}`,
    content,
    highlight: latest => ({...latest.at(ends), ends: [path.from.node, path.to.node]}),
  };
}

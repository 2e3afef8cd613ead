// The side panel for one port: its cable, and its counters over time.
import {ask, Refusal} from './api.js';
import {chart} from './chart.js';
import {element, facts, table} from './dom.js';
import {bitRate, count, scaled} from './format.js';
import {link} from './place.js';
import {badge, gauge, portLink, remark} from './widgets.js';

/** @param {import('./api.js').Answers['history']['samples']} samples */
function charts(samples) {
  if (samples.length < 2) return [remark('Charts appear once there are two samples.')];
  const times = samples.map(({time}) => Date.parse(time));
  return [
    chart(
      times,
      [
        {name: 'Sent', colour: 'sent', values: samples.map(sample => sample.transmit_bytes_per_second)},
        {
          name: 'Received',
          colour: 'received',
          dashes: [4, 3],
          values: samples.map(sample => sample.receive_bytes_per_second),
        },
      ],
      bitRate,
    ),
    chart(times, [{name: 'Errors in a sample', colour: 'failing', values: samples.map(({errors}) => errors)}], count),
    samples.some(sample => sample.wait_per_second) &&
      chart(
        times,
        [{name: 'Waiting to send', colour: 'drained', values: samples.map(sample => sample.wait_per_second)}],
        ticks => scaled(ticks, ' ticks/s'),
      ),
  ];
}

/** @param {import('./api.js').Reading} reading */
function totals({totals: all, over_threshold, saturated}) {
  return table(
    ['Counter', 'Total'],
    Object.entries(all)
      .filter(([, total]) => total)
      .map(([name, total]) => [
        over_threshold.includes(name) ? element('span.state.failing', `${name}, over its threshold`) : name,
        `${saturated.includes(name) ? 'at least ' : ''}${count(total)}`,
      ]),
  );
}

/**
 * @param {import('./fabric.js').Fabric} fabric
 * @param {string} name
 * @param {number} number
 * @returns {Promise<import('./widgets.js').View>}
 */
export async function portView(fabric, name, number) {
  const {node, ports} = await ask('node', {name});
  const port = ports.find(other => other.port === number);
  if (!port) throw new Refusal(`${node.name} has no such port.`);
  const {state, peer, rate, mtu, counters} = port;
  const history = counters && (await ask('history', {port: `${node.guid}:${number}`}));
  const content = [
    element('h2', link({node: node.guid}, node.name), ` port ${number}`),
    facts({
      State: badge(state),
      'Cabled to': peer && portLink(peer),
      Link: rate && `${rate}, MTU ${mtu}`,
      Sending: counters && gauge(counters.load),
    }),
    state === 'failing' && !counters?.over_threshold.length && remark('The errors are counted at the other end.'),
    counters?.answered === false && remark('The last sweep got no reading from this port.'),
    ...(history
      ? [...charts(history.samples), totals(counters)]
      : [remark('No counters have been read from this port.')]),
  ];
  return {content, highlight: fabric.at([{guid: node.guid, port: number}, ...(peer ? [peer] : [])])};
}

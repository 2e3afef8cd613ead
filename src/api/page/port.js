// The side panel for one port: its cable, and the counters at both ends of that over time.
import {ask} from './api.js';
import {charts} from './chart.js';
import {element, facts, table} from './dom.js';
import {findingList} from './findings.js';
import {bitRate, count, scaled} from './format.js';
import {crossings} from './jobs.js';
import {link} from './place.js';
import {virtualPortList} from './virtual.js';
import {badge, errorRate, gauge, remark, siteLink, timestamp} from './widgets.js';

/** @typedef {import('./api.js').Answers['history']['samples']} Samples */
/** @typedef {import('./api.js').Reading} Reading */

/** @type {(near: Samples, far: Samples, linked: boolean) => Node} */
function history(near, far, linked) {
  if (near.length < 2 && far.length < 2) return remark('Charts appear once there are two samples.');
  /** @type {(samples: Samples, field: Exclude<keyof Samples[number], 'time'>) => import('./chart.js').Sample[]} */
  const of = (samples, field) => samples.map(sample => ({time: Date.parse(sample.time), value: sample[field]}));
  const traffic = [
    {name: 'Sent', colour: 'sent', samples: of(near, 'transmit_bytes_per_second')},
    {name: 'Received', colour: 'received', samples: of(near, 'receive_bytes_per_second')},
  ];
  const errors = [
    {name: 'Errors at this end', colour: 'failing', samples: of(near, 'errors')},
    {name: 'At the far end', colour: 'far', samples: of(far, 'errors')},
  ];
  const waiting = near.some(sample => sample.wait_per_second) ? of(near, 'wait_per_second') : [];
  return charts(
    [
      {series: traffic, format: bitRate},
      {series: errors, format: count},
      {
        series: [{name: 'Waiting to send', colour: 'drained', samples: waiting}],
        format: rate => scaled(rate, ' ticks/s'),
      },
    ],
    linked,
  );
}

/** @param {(Reading | null)[]} ends */
function totals(ends) {
  const names = new Set(ends.flatMap(end => Object.keys(end?.totals ?? {}).filter(name => end?.totals[name])));
  /** @type {(end: Reading | null, name: string) => Node | string} */
  const cell = (end, name) =>
    end && name in end.totals
      ? element(
          'div.lines.number',
          `${end.saturated.includes(name) ? '≥ ' : ''}${count(end.totals[name])}`,
          end.over_threshold.includes(name) && element('small.errors', 'over its threshold'),
        )
      : '–';
  const rows = [...names].map(name => [name, ...ends.map(end => cell(end, name))]);
  return rows.length > 0 && element('div.totals', table(['Counter', 'This end', 'Far end'], rows));
}

/**
 * @param {import('./api.js').FabricNode} node
 * @param {import('./api.js').Port} shown
 * @param {import('./api.js').Finding[]} findings
 * @returns {Promise<import('./widgets.js').View>}
 */
export async function portView(node, shown, findings) {
  const {port, lid, state, linked, peer, rate, mtu, counters, peer_counters} = shown;
  const own = {guid: node.guid, port};
  const [near, far] = await Promise.all(
    [counters && own, peer_counters && peer].map(async end =>
      end ? (await ask('history', {port: `${end.guid}:${end.port}`})).samples : [],
    ),
  );
  const routes = linked ? await crossings(`${node.guid}:${port}`) : [];
  const errors = [
    errorRate(counters?.errors_per_hour, 'at this end'),
    errorRate(peer_counters?.errors_per_hour, 'at the far end'),
  ];
  const [onset] = [near, far].flatMap(samples => samples.find(sample => sample.errors)?.time ?? []).sort();
  const content = [
    element('h2', link({node: node.guid}, node.name), ` port ${port}`),
    facts({
      State: badge(state),
      'Cabled to': peer && siteLink(peer),
      LID: lid ? String(lid) : null,
      Link: linked && rate && `${rate}, MTU ${mtu}`,
      Sending: linked && counters && gauge(counters.load),
      Errors: errors.some(Boolean) && element('div.lines', ...errors),
      'First error charted': onset && timestamp(onset),
    }),
    node.type !== 'switch' && element('p.actions', link({from: `${node.guid}:${port}`}, 'Trace a path from here')),
    findingList(findings),
    virtualPortList([shown]),
    linked && counters?.answered === false && remark('The last sweep got no reading from this port.'),
    counters || peer_counters ? history(near, far, linked) : remark('No counters have been read from this port.'),
    totals([counters, peer_counters]),
    ...routes,
  ];
  return {title: `${node.name} port ${port}`, content, highlight: fabric => fabric.at(peer ? [own, peer] : [own])};
}

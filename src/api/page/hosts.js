// The side panel for the list of hosts, and for one host with all its rails.
import {ask} from './api.js';
import {element, facts, table} from './dom.js';
import {findingList} from './findings.js';
import {count} from './format.js';
import {link} from './place.js';
import {virtualPortList} from './virtual.js';
import {badge, errorRate, leftOut, remark, siteLink} from './widgets.js';

/** @typedef {import('./api.js').Host} Host */
/** @typedef {import('./widgets.js').View} View */

const mostHosts = 300;

/** @param {Host} host */
const railCount = ({well, rails_up, rails_expected}) =>
  element(well ? 'span.state' : 'span.state.warning', !well && element('b', '!'), `${rails_up} of ${rails_expected}`);

/** @returns {Promise<View>} */
export async function hostsView() {
  const limit = String(mostHosts);
  const [troubled, all] = await Promise.all([ask('hosts', {trouble: 'true', limit}), ask('hosts', {limit})]);
  const first = new Set(troubled.hosts.map(({name}) => name));
  const shown = [...troubled.hosts, ...all.hosts.filter(({name}) => !first.has(name))].slice(0, mostHosts);
  const rows = shown.map(host => [
    link({host: host.name}, host.name),
    railCount(host),
    element('div.lines', element('small', host.slowest_rate), errorRate(host.errors_per_hour)),
  ]);
  const content = [
    element('h2', 'Hosts'),
    remark(`${troubled.total ? count(troubled.total) : 'None'} of ${count(all.total)} in trouble.`),
    table(['Host', 'Rails up', 'Slowest link'], rows),
    leftOut(all.total, shown.length, 'weft hosts, or search for one'),
  ];
  return {title: 'Hosts', content};
}

/** @type {(name: string) => Promise<View>} */
export async function hostView(name) {
  const host = await ask('hosts/{name}', {name});
  const rows = host.rails.map(({at, peer, state, rate, errors_per_hour}) => [
    element('div.lines', siteLink(at), peer && element('small', 'to ', siteLink(peer))),
    element('div.lines', badge(state), element('small', rate), errorRate(errors_per_hour)),
  ]);
  const content = [
    element('h2', host.name),
    remark(host.summary),
    facts({'Rails up': railCount(host), 'Slowest link': host.slowest_rate}),
    table(['Rail', 'Link'], rows),
    virtualPortList(host.rails),
    findingList(host.findings),
  ];
  return {title: host.name, content, highlight: fabric => fabric.at(host.rails.flatMap(({peer}) => peer ?? []))};
}

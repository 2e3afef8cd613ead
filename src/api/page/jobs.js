// The side panel for the running jobs and for one job's cables, and a port's part on whose traffic crosses it.
import {ask} from './api.js';
import {element, facts, keyed, table} from './dom.js';
import {findingList} from './findings.js';
import {count, counted, percent, scaled} from './format.js';
import {link} from './place.js';
import {advice, badge, gauge, leftOut, remark, siteLink, timestamp} from './widgets.js';

/** @typedef {import('./api.js').Answers} Answers */
/** @typedef {import('./widgets.js').View} View */

const mostJobs = 300;
const mostCablesListed = 40;
const mostCablesMarked = 2000;
const mostJobsAtAPort = 50;
const longestHostList = 300;
const modelNote = 'A ring’s share of the link rate comes from a model of flows, not from real traffic.';

/**
 * A scattered list of thousands of hosts would bury the rest of the view.
 * @param {string} list
 */
const hostList = list => (list.length > longestHostList ? `${list.slice(0, list.lastIndexOf(',', longestHostList) + 1)}…` : list);

/** @param {string} id */
const jobLink = id => link({job: id}, id);

/** @param {import('./api.js').Ring | null} ring */
const ringShare = ring => (ring?.flows ? percent(ring.share) : '–');

/** @type {(items: (Node | string)[], total: number) => Node} */
const some = (items, total) =>
  element(
    'span',
    ...items.flatMap((item, index) => [index > 0 && ', ', item]),
    total > items.length && ` and ${count(total - items.length)} more`,
  );

/** @returns {Promise<View>} */
export async function jobsView() {
  const {jobs, total, refusal} = await ask('jobs', {limit: String(mostJobs)});
  const rows = jobs.map(job => [jobLink(job.id), count(job.host_count), ringShare(job.ring), timestamp(job.started)]);
  const content = total
    ? [table(['Job', 'Hosts', 'Ring', 'Since'], rows), leftOut(total, jobs.length, 'weft jobs'), remark(modelNote)]
    : [advice('No job is running. `weft job start` or Slurm’s prolog tells of one.')];
  return {title: 'Jobs', content: [element('h2', 'Jobs'), refusal && advice(refusal), ...content]};
}

/** @param {Answers['job']['cables'][number]} cable */
const cableRow = ({from, to, state, load, peak_load, wait_per_second, errors, shared_with, sharer_count}) => [
  element(
    'div.lines',
    siteLink(from),
    to && element('small', 'to ', siteLink(to)),
    sharer_count > 0 && element('small', 'shared with ', some(shared_with.map(jobLink), sharer_count)),
  ),
  element(
    'div.lines',
    state === 'up' ? gauge(load) : badge(state),
    peak_load !== null && element('small', `peak ${percent(peak_load)}`),
    wait_per_second ? element('small', `waits ${scaled(wait_per_second, ' ticks/s')}`) : null,
    errors ? element('small.errors', counted(errors, 'error')) : null,
  ),
];

/**
 * @param {string} name  a job's ID, or a host list
 * @returns {Promise<View>}
 */
export async function jobView(name) {
  const job = await ask('job', {name, limit: String(mostCablesMarked)});
  const {id, started, counters, cables, sharers} = job;
  const title = id === null ? counted(job.host_count, 'host') : `Job ${id}`;
  const listed = cables.slice(0, mostCablesListed);
  const content = [
    element('h2', title),
    facts({
      Since: started && timestamp(started),
      Hosts: hostList(job.hosts),
      Missing: job.missing && hostList(job.missing),
      Ring: ringShare(job.ring),
      Cables: `${job.sampled ? 'at least ' : ''}${count(job.total)}`,
      'Shared with': sharers.length > 0 && some(sharers.map(other => jobLink(other.id)), job.sharer_count),
      Counters: counters.first && element('span', `${counted(counters.sweeps, 'sweep')} since `, timestamp(counters.first)),
    }),
    remark(modelNote),
    job.refusal && advice(job.refusal),
    counters.reason && advice(counters.reason),
    findingList(job.findings),
    table(['Cable', 'Mean load'], listed.map(cableRow)),
    leftOut(job.total, listed.length, 'weft job show'),
  ];
  return {title, content, highlight: fabric => fabric.at(cables.flatMap(({from, to}) => (to ? [from, to] : [from])))};
}

/** @type {(title: string, traffic: import('./api.js').Traffic) => Node} */
function direction(title, {senders, sender_count, receivers, receiver_count, jobs}) {
  const named = jobs
    .slice(0, mostJobsAtAPort)
    .map(({id, ring_flows}) => element('span', jobLink(id), ring_flows.length > 0 && ' (its ring)'));
  const content = receiver_count
    ? facts({
        From: `${counted(sender_count, 'host')}: ${hostList(senders)}`,
        To: `${counted(receiver_count, 'host')}: ${hostList(receivers)}`,
        Jobs: jobs.length > 0 && some(named, jobs.length),
      })
    : remark('No route between hosts goes this way.');
  return keyed(title, element('section', element('h3', title), content));
}

/** @param {string} port  as GUID:NUMBER */
export async function crossings(port) {
  const [both] = (await ask('routes', {port})).ports;
  return [direction('Routes that leave here', both.out), direction('Routes that enter here', both.in)];
}

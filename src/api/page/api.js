// The part of the daemon's API that the page reads. openapi.json describes all of it.
import {askForToken, forgetToken, token} from './token.js';

/** @typedef {{node: string, guid: string, port: number}} End */
/** @typedef {{load: number | null, errors_per_hour: number | null}} Measured */
/** @typedef {{switches: number, hosts: number, cables: number} & Record<string, number>} Census  also has a count for each cable state */
/** @typedef {{transmit_bytes_per_second: number, receive_bytes_per_second: number, wait_per_second: number}} Rates */
/**
 * @typedef {Rates & {load: number, errors_per_hour: number, totals: Record<string, number>, over_threshold: string[],
 *                    saturated: string[], answered: boolean}} Reading
 */
/**
 * @typedef {{at: End, index: number, guid: string, description: string, state: 'init' | 'active', lid: number | null,
 *            own_lid: boolean, pkeys: string[]}} VirtualPort
 */
/**
 * @typedef {{port: number, lid: number | null, state: string, linked: boolean, peer: End | null, rate: string | null,
 *            mtu: number | null, counters: Reading | null, peer_counters: Reading | null,
 *            virtual_ports: VirtualPort[]}} Port
 */
/**
 * @typedef {{name: string, guid: string, type: string, host: string | null, lid: number, present: boolean,
 *            attached_to: End | null, named_port: Port | null, named_virtual_port: VirtualPort | null}} FabricNode
 */
/** @typedef {Measured & {guid: string, name: string, present: boolean, hosts: number, hosts_down: number}} MapSwitch */
/**
 * @typedef {{id: number, time: string, count: number, severity: string, code: string | null, text: string}} LogEvent
 */
/** @typedef {{node: string, guid: string | null, port: number | null}} Site  a node or a port, which may be absent */
/**
 * @typedef {{id: string, code: string, severity: 'critical' | 'warning' | 'planned' | 'accepted', text: string,
 *            remedy: string, since: string, nodes: Site[], hosts: string[]}} Finding
 */
/**
 * @typedef {{verdict: 'well' | 'faults' | 'unchecked' | 'standing_by', summary: string, critical: number,
 *            warning: number, planned: number, accepted: number, findings: Finding[]}} Health
 */
/**
 * @typedef {{name: string, well: boolean, summary: string, rails_up: number, rails_expected: number,
 *            slowest_rate: string | null, errors_per_hour: number | null}} Host
 */
/**
 * @typedef {{at: End, peer: End | null, state: string, rate: string | null, errors_per_hour: number | null,
 *            virtual_ports: VirtualPort[]}} Rail
 */
/** @typedef {{reason: string | null, by: string | null, time: string | null}} Note  on an operator's order */
/** @typedef {{flows: number, share: number}} Ring */
/** @typedef {{hosts: string, host_count: number, ring: Ring | null}} Placement */
/**
 * @typedef {{from: End, to: End | null, state: string, load: number | null, peak_load: number | null,
 *            wait_per_second: number | null, errors: number | null, sharer_count: number,
 *            shared_with: string[]}} JobCable
 */
/**
 * @typedef {{senders: string, sender_count: number, receivers: string, receiver_count: number,
 *            jobs: {id: string, ring_flows: unknown[]}[]}} Traffic  in one direction of a cable
 */
/** @typedef {{from: Site, to: Site}} Span */
/** @typedef {{kind: string, text: string, remedy: string, planned: Span[], found: Span[]}} Difference */

/**
 * @typedef {object} Status
 * @property {string} version
 * @property {'master' | 'standby' | 'discovering' | 'inactive'} state
 * @property {Health} health
 * @property {{node: string, guid: string, state: string, priority: number, is_this_one: boolean}[]} managers
 * @property {{url: string, guid: string | null, in_step: boolean}[]} peers
 * @property {Census | null} fabric
 * @property {(Site & Note)[]} drains
 * @property {(Site & Note)[]} disabled_ports
 * @property {(Note & {name: string})[]} maintenance
 * @property {{engine: string, verified: boolean, lanes: number} | null} routing
 * @property {number} changes
 * @property {number} last_change_seconds
 * @property {{enabled: boolean, sweeps: number}} counters
 */

/** @typedef {Listed & {'hosts/{name}': Host & {rails: Rail[], findings: Finding[]}}} Answers  by the path after v1/ */

/**
 * @typedef {object} Listed
 * @property {Status} status
 * @property {{events: LogEvent[]}} events
 * @property {{total: number, findings: Finding[]}} findings
 * @property {{total: number, unwell: number, hosts: Host[]}} hosts
 * @property {{plan: string | null, agrees: boolean | null, planned_cables: number, right_cables: number, total: number,
 *             errors: {code: string, cause: string, remedy: string, file?: string, line?: number}[],
 *             differences: Difference[], notes: {text: string}[]}} cabling
 * @property {{switches: MapSwitch[],
 *             cables: [number, number, number, number, string, number | null, number | null][],
 *             host_cables: [number, number, string, string, string][]}} map
 * @property {{total: number, refusal: string | null, jobs: (Placement & {id: string, started: string})[]}} jobs
 * @property {Placement & {id: string | null, started?: string, missing: string | null, sampled: boolean,
 *             refusal: string | null,
 *             counters: {sweeps: number, first: string | null, reason: string | null}, findings: Finding[],
 *             sharer_count: number, sharers: {id: string}[], total: number, cables: JobCable[]}} job
 * @property {{ports: {out: Traffic, in: Traffic}[]}} routes
 * @property {{total: number, nodes: FabricNode[]}} nodes
 * @property {{node: FabricNode, ports: Port[]}} node
 * @property {{samples: (Rates & {time: string, errors: number})[]}} history
 * @property {{from: End, to: End, source_lid: number, destination_lid: number, pkey: string, partition: string,
 *             qos: {level: string} | null, sl: number, mtu: number, gigabits: number,
 *             hops: (Measured & {from: End, to: End, lane: number, rate: string, state: string})[]}} path
 */

const leastPatience = 5000;
const mostPatience = 60_000;
/** How long a request may take. It follows the daemon's pace, so that a slow one is not taken for dead for ever. */
let patience = leastPatience;

/** The daemon refused the request, and said why. */
export class Refusal extends Error {}

/** @param {unknown} error  of a request */
export const reasonFor = error => (error instanceof Refusal ? error.message : 'The daemon does not answer.');

/**
 * One try, with a time limit that covers the body too.
 * @param {string} address
 * @param {string | null} sent  the token
 */
async function fetchInTime(address, sent) {
  const started = performance.now();
  const giveUp = new AbortController();
  const timer = setTimeout(() => giveUp.abort(), patience);
  try {
    const response = await fetch(address, {
      signal: giveUp.signal,
      cache: 'no-store',
      headers: sent ? {Authorization: `Bearer ${sent}`} : {},
    });
    return {response, body: await response.json()};
  } finally {
    clearTimeout(timer);
    patience = Math.min(mostPatience, Math.max(leastPatience, 0.9 * patience, 2 * (performance.now() - started)));
  }
}

/**
 * Every request goes through this, so that it carries the token. If that is missing or wrong, it waits for the user's.
 * @template {keyof Answers} Topic
 * @param {Topic} topic
 * @param {Record<string, string>} [parameters]  the query, but for one that the topic names in braces
 * @returns {Promise<Answers[Topic]>}
 */
export async function ask(topic, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([name]) => !topic.includes(`{${name}}`)));
  const address = `v1/${topic.replace(/{(\w+)}/, (_, name) => encodeURIComponent(parameters[name]))}?${query}`;
  for (;;) {
    const sent = token();
    const {response, body} = await fetchInTime(address, sent);
    if (response.ok) return body;
    // A token that the manager does not take here would cross the network in clear text for nothing.
    const takesToken = response.headers.get('Weft-Takes-Token') === 'yes';
    if (!takesToken) forgetToken();
    if (response.status !== 401 || !takesToken) throw new Refusal(`${body.error.cause} ${body.error.remedy}`);
    if (token() && token() !== sent) continue;
    await askForToken(
      sent ? 'That is not this manager’s token.' : 'This manager shows its fabric only with its token.',
    );
  }
}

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
 * @typedef {{name: string, guid: string, type: string, lid: number, present: boolean,
 *            attached_to: End | null}} FabricNode
 */
/**
 * @typedef {{port: number, state: string, peer: End | null, rate: string | null, mtu: number | null,
 *            counters: Reading | null}} Port
 */
/** @typedef {Measured & {guid: string, name: string, present: boolean, hosts: number, hosts_down: number}} MapSwitch */
/** @typedef {{id: number, time: string, severity: string, code: string | null, text: string}} LogEvent */

/**
 * @typedef {object} Status
 * @property {string} version
 * @property {'master' | 'standby' | 'discovering' | 'inactive'} state
 * @property {boolean} subnet_up
 * @property {{node: string, state: string}[]} managers
 * @property {Census | null} fabric
 * @property {{code: string, cause: string, remedy: string, file?: string}[]} troubles  the manager's own
 * @property {{engine: string, verified: boolean, lanes: number} | null} routing
 * @property {number} changes
 * @property {number} last_change_seconds
 * @property {{enabled: boolean, sweeps: number}} counters
 */

/**
 * @typedef {object} Answers
 * @property {Status} status
 * @property {{switches: MapSwitch[],
 *             cables: [number, number, number, number, string, number | null, number | null][],
 *             host_cables: [number, number, string, string, string][]}} map
 * @property {{total: number, nodes: FabricNode[]}} nodes
 * @property {{node: FabricNode, ports: Port[]}} node
 * @property {{samples: (Rates & {time: string, errors: number})[]}} history
 * @property {{from: End, to: End, source_lid: number, destination_lid: number, pkey: string, partition: string,
 *             qos: {level: string} | null, sl: number, mtu: number, gigabits: number,
 *             hops: (Measured & {from: End, to: End, lane: number, rate: string, state: string})[]}} path
 */

const patience = 15_000;

/** The daemon refused the request, and said why. */
export class Refusal extends Error {}

/**
 * Every request goes through this, so that it carries the token. If that is missing or wrong, it waits for the user's.
 * @param {string} address
 * @param {() => AbortSignal} makeSignal  called for each try, so that no time limit runs while the user types
 * @returns {Promise<Response>}
 */
export async function request(address, makeSignal) {
  for (;;) {
    const sent = token();
    const response = await fetch(address, {
      signal: makeSignal(),
      cache: 'no-store',
      headers: sent ? {Authorization: `Bearer ${sent}`} : {},
    });
    if (response.ok) return response;
    const {error} = await response.json();
    // A token that the manager does not take here would cross the network in clear text for nothing.
    const takesToken = response.headers.get('Weft-Takes-Token') === 'yes';
    if (!takesToken) forgetToken();
    if (response.status !== 401 || !takesToken) throw new Refusal(`${error.cause} ${error.remedy}`);
    if (token() && token() !== sent) continue;
    await askForToken(sent ? 'That is not this manager’s token.' : 'This manager shows its fabric only with its token.');
  }
}

/**
 * @template {keyof Answers} Topic
 * @param {Topic} topic
 * @param {Record<string, string>} [parameters]
 * @returns {Promise<Answers[Topic]>}
 */
export async function ask(topic, parameters = {}) {
  const response = await request(`v1/${topic}?${new URLSearchParams(parameters)}`, () => {
    const giveUp = new AbortController();
    setTimeout(() => giveUp.abort(), patience);
    return giveUp.signal;
  });
  return response.json();
}

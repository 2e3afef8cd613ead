// Small parts that several views share.
import {element, withAttributes} from './dom.js';
import {count, dateAndTime, percent} from './format.js';
import {troubles} from './paint.js';
import {link} from './place.js';

/**
 * @typedef {object} View  what the side panel shows, and what the map marks for it
 * @property {string} title  for the browser's tab
 * @property {import('./dom.js').Child[]} content
 * @property {(fabric: import('./fabric.js').Fabric) => import('./paint.js').Highlight} [highlight]
 */

/** @param {string} state  of a cable */
export const badge = state =>
  element(`span.state.${state}`, state in troubles && element('b', troubles[state].sign), state);

/** @param {number | null | undefined} load */
export function gauge(load) {
  if (typeof load !== 'number') return element('span');
  const made = element('span.gauge', element('span', percent(load)));
  made.style.setProperty('--share', percent(load));
  return made;
}

/** @param {number | null | undefined} errors  in the last hour */
export const errorRate = (errors, where = '') =>
  errors ? element('small.errors', `${count(errors)} errors/h ${where}`.trim()) : null;

/** @param {import('./api.js').Site} site */
export function siteLink({node, guid, port}) {
  const text = port ? `${node} port ${port}` : node;
  return guid ? link({node: guid, port: port ? String(port) : ''}, text) : element('span', text);
}

/** @param {string} time  in ISO 8601 */
export const timestamp = time =>
  withAttributes(element('time', dateAndTime(Date.parse(time))), {datetime: time, title: time});

/** @param {string} text */
export const remark = text => element('p.quiet', text);

/** @param {string} text  with commands between backticks */
export const advice = text =>
  element('p.quiet', ...text.split(/`(weft [^`]*)`/).map((part, index) => (index % 2 ? element('code', part) : part)));

/** @type {(total: number, shown: number, command: string) => false | Node} */
export const leftOut = (total, shown, command) =>
  total > shown && remark(`And ${count(total - shown)} more: see ${command}.`);

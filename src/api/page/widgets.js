// Small parts that several views share.
import {element} from './dom.js';
import {percent} from './format.js';
import {troubles} from './paint.js';
import {link} from './place.js';

/**
 * @typedef {object} View  what the side panel shows, and what the map marks for it
 * @property {import('./dom.js').Child[]} content
 * @property {import('./paint.js').Highlight | null} highlight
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

/** @param {import('./api.js').End} end */
export const portLink = ({node, guid, port}) => link({node: guid, port: String(port)}, `${node} port ${port}`);

/** @param {string} text */
export const remark = text => element('p.quiet', text);

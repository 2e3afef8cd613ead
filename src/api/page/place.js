// What is being looked at. It lives in the address's fragment, so that a link or the Back button leads to the same view.
import {element} from './dom.js';

/** @typedef {{node?: string, port?: string, from?: string, to?: string, colour?: string}} Place */

/** @returns {Place} */
export const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/**
 * The colouring is kept unless the place names one.
 * @param {Place} place
 */
function addressOf(place) {
  return `#${new URLSearchParams(Object.entries({colour: here().colour ?? '', ...place}).filter(([, value]) => value))}`;
}

/** @param {Place} place */
export function go(place) {
  location.hash = addressOf(place);
}

/**
 * @param {Place} place
 * @param {...import('./dom.js').Child} children
 */
export function link(place, ...children) {
  const made = element('a', ...children);
  made.setAttribute('href', addressOf(place));
  return made;
}

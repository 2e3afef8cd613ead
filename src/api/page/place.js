// What is being looked at. It lives in the address's fragment, so that links and the Back button work.
import {element} from './dom.js';

/** @typedef {{node?: string, port?: string, from?: string, to?: string, colour?: string, theme?: string}} Place */

/** @returns {Place} */
export const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/**
 * The colouring and the theme are kept unless the place names them.
 * @param {Place} place
 */
function addressOf(place) {
  const {colour = '', theme = ''} = here();
  return `#${new URLSearchParams(Object.entries({colour, theme, ...place}).filter(([, value]) => value))}`;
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

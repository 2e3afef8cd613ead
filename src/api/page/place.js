// What is being looked at. It lives in the address's fragment, so that links and the Back button work.
import {element, withAttributes} from './dom.js';

/** @typedef {Partial<Record<'view' | 'host' | 'job' | 'node' | 'port' | 'from' | 'to' | 'colour' | 'theme', string>>} Place */

/** @returns {Place} */
export const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The place less its colouring and theme, as text: empty for the overview. */
export const subject = () => addressOf({...here(), colour: '', theme: ''}).slice(1);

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
export const link = (place, ...children) => withAttributes(element('a', ...children), {href: addressOf(place)});

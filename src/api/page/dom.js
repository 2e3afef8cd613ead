// Builds the page's elements. Strings only ever become text nodes, so a node's description cannot become markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @param {string} tag  with any classes after dots, like "td.number"
 * @param {...Child} children
 */
export function element(tag, ...children) {
  const [name, ...classes] = tag.split('.');
  const made = document.createElement(name);
  made.classList.add(...classes);
  return fill(made, ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return parent;
}

/**
 * Like fill, but the keyboard's focus stays on the same link, and nothing is touched if nothing differs.
 * @param {HTMLElement} parent
 * @param {...Child} children
 */
export function refill(parent, ...children) {
  const fresh = fill(/** @type {HTMLElement} */ (parent.cloneNode()), ...children);
  if (fresh.isEqualNode(parent) && !fresh.querySelector('canvas')) return;
  const focused = parent.contains(document.activeElement) && document.activeElement?.getAttribute('href');
  parent.replaceChildren(...fresh.childNodes);
  [...parent.querySelectorAll('a')].find(link => link.getAttribute('href') === focused)?.focus({preventScroll: true});
}

/** @param {string} id */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  return element(
    'table',
    element('thead', element('tr', ...headings.map(heading => element('th', heading)))),
    element('tbody', ...rows.map(cells => element('tr', ...cells.map(cell => element('td', cell))))),
  );
}

/**
 * Names and values; those without a value are left out.
 * @param {Record<string, Child>} entries
 */
export function facts(entries) {
  return element(
    'dl',
    ...Object.entries(entries)
      .filter(([, value]) => value)
      .map(([name, value]) => element('div', element('dt', name), element('dd', value))),
  );
}

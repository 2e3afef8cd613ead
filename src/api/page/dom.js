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
 * @template {Element} Made
 * @param {Made} made
 * @param {Record<string, string | number>} attributes
 */
export function withAttributes(made, attributes) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/**
 * Says what an element stands for, so that a refresh finds it again among its siblings.
 * @type {<Made extends Element>(key: string, made: Made) => Made}
 */
export const keyed = (key, made) => withAttributes(made, {'data-key': key});

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return parent;
}

/** @param {string} id */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Child[]} cells  the first tells it from other rows */
function row(cells) {
  const made = cells.map(cell => element('td', cell));
  return keyed(made[0].textContent ?? '', element('tr', ...made));
}

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  return element(
    'table',
    element('thead', element('tr', ...headings.map(heading => element('th', heading)))),
    element('tbody', ...rows.map(row)),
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
      .map(([name, value]) => keyed(name, element('div', element('dt', name), element('dd', value)))),
  );
}

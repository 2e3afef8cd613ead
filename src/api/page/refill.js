// Brings elements up to date in place. What has not changed is not touched, so the focus, a selection and the element
// under a pressed button all outlive a refresh.
import {fill} from './dom.js';

const longestClick = 5000;
const handlers = /** @type {const} */ (['onpointerdown', 'onpointermove', 'onpointerleave']);

/** @param {Node} node */
const keyOf = node =>
  node instanceof Element ? `${node.nodeName} ${node.getAttribute('data-key') ?? node.getAttribute('href')}` : '';

/** @param {Node} node */
const isInUse = node => node.contains(document.activeElement) || node.contains(getSelection()?.anchorNode ?? null);

/** @type {(shown: Node, fresh: Node) => void} */
function update(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const {name, value} of fresh.attributes) {
    if (shown.getAttribute(name) === value) continue;
    // The content security policy refuses a style that is set as an attribute.
    if (name === 'style' && shown instanceof HTMLElement) shown.style.cssText = value;
    else shown.setAttribute(name, value);
  }
  if (shown instanceof HTMLElement && fresh instanceof HTMLElement)
    for (const handler of handlers) shown[handler] = fresh[handler];
  updateChildren(shown, fresh);
}

/** @type {(shown: Element, fresh: Element) => void} */
function updateChildren(shown, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map([...shown.childNodes].map(child => [keyOf(child), []]));
  for (const child of shown.childNodes) spare.get(keyOf(child))?.push(child);
  const wanted = [...fresh.childNodes].map(child => {
    const kept = spare.get(keyOf(child))?.shift();
    if (kept) update(kept, child);
    return kept ?? child;
  });
  for (const child of [...spare.values()].flat()) child.remove();
  // A node that is moved loses the focus and the selection, so the others move round the one that has them.
  const fixed = wanted.find(isInUse);
  let next = shown.firstChild;
  for (const child of wanted)
    if (child === next || child === fixed) next = child.nextSibling;
    else shown.insertBefore(child, next);
}

/**
 * @param {Element} parent
 * @param {...import('./dom.js').Child} children
 */
export const refill = (parent, ...children) => updateChildren(parent, fill(document.createElement('div'), ...children));

/** Resolves once no button is held on a link, so that it does not move away between the press and the click. */
export async function clickIsOver() {
  const end = performance.now() + longestClick;
  while (performance.now() < end && matchMedia('(hover: hover)').matches && document.querySelector('a:active'))
    await new Promise(resolve => setTimeout(resolve, 50));
}

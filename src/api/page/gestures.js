// Turns the mouse, the wheel and fingers on the map into moves. One finger going up or down is left to the browser,
// which scrolls the page; two pinch and drag the map.

/** @typedef {import('./viewport.js').Point} Point */

/**
 * @typedef {object} Listener
 * @property {(right: number, down: number, factor: number, fixed: Point) => boolean} move  says if the map moved
 * @property {(at: Point | null) => void} point
 * @property {(at: Point) => void} click
 */

const leastDrag = 5;

/** @type {(event: MouseEvent) => Point} */
const placeOf = ({offsetX, offsetY}) => ({x: offsetX, y: offsetY});

/** @param {Map<number, Point>} pointers */
function gripOf(pointers) {
  const [a, b = a] = pointers.values();
  return {x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, spread: Math.hypot(a.x - b.x, a.y - b.y) || 1};
}

/** @type {(surface: HTMLElement, listener: Listener) => void} */
export function followGestures(surface, {move, point, click}) {
  /** @type {Map<number, Point>} */
  const pressed = new Map();
  let dragged = 0;
  surface.addEventListener('pointerdown', event => {
    if (event.button !== 0) return;
    dragged = pressed.size ? Infinity : 0;
    pressed.set(event.pointerId, placeOf(event));
    surface.setPointerCapture(event.pointerId);
  });
  surface.addEventListener('pointermove', event => {
    if (!pressed.has(event.pointerId)) return point(placeOf(event));
    const before = gripOf(pressed);
    const now = gripOf(pressed.set(event.pointerId, placeOf(event)));
    dragged += Math.hypot(now.x - before.x, now.y - before.y);
    point(null);
    move(now.x - before.x, now.y - before.y, now.spread / before.spread, now);
  });
  for (const type of /** @type {const} */ (['pointerup', 'pointercancel']))
    surface.addEventListener(type, event => pressed.delete(event.pointerId));
  surface.addEventListener('pointerleave', () => point(null));
  surface.addEventListener('click', event => dragged < leastDrag && click(placeOf(event)));
  surface.addEventListener(
    'touchmove',
    event => event.touches.length > 1 && event.cancelable && event.preventDefault(),
    {
      passive: false,
    },
  );
  surface.addEventListener(
    'wheel',
    event => {
      // A touchpad's pinch comes as small steps of the wheel with Ctrl. A wheel that moves nothing scrolls the page.
      const factor = Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 400));
      if (move(-event.deltaX, 0, factor, placeOf(event)) || event.ctrlKey || event.deltaX) event.preventDefault();
    },
    {passive: false},
  );
}

// A small chart of rates over time.
import {element} from './dom.js';
import {timeOfDay} from './format.js';
import {largest} from './graph.js';
import {Pen} from './pen.js';

/** @typedef {{name: string, colour: string, values: number[], dashes?: number[]}} Series */

const top = 18;
const bottom = 18;

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number[]} times
 * @param {Series[]} series
 * @param {(value: number) => string} format
 */
function draw(canvas, times, series, format) {
  const pen = new Pen(canvas);
  const width = canvas.clientWidth;
  const floor = canvas.clientHeight - bottom;
  const first = times[0];
  const last = times[times.length - 1];
  const most = largest(series.flatMap(({values}) => values));
  for (const y of [top, (top + floor) / 2, floor])
    pen
      .line([
        {x: 0, y},
        {x: width, y},
      ])
      .stroke('rule', 1);
  for (const {values, colour, dashes} of series) {
    const points = values.map((value, index) => ({
      x: (width * (times[index] - first)) / (last - first),
      y: floor - ((floor - top) * value) / (most || 1),
    }));
    pen.context.globalAlpha = 0.13;
    pen.line([{x: 0, y: floor}, ...points, {x: width, y: floor}]).fill(colour);
    pen.context.globalAlpha = 1;
    pen.line(points).stroke(colour, 1.5, dashes);
  }
  if (most) pen.write(format(most), {x: 0, y: top - 8}, {align: 'left', halo: false});
  pen.write(timeOfDay(first), {x: 0, y: floor + 11}, {align: 'left', halo: false});
  pen.write(timeOfDay(last), {x: width, y: floor + 11}, {align: 'right', halo: false});
}

/**
 * It is drawn once it is on the page and has a size.
 * @param {number[]} times  in milliseconds since 1970; two or more
 * @param {Series[]} series
 * @param {(value: number) => string} format
 */
export function chart(times, series, format) {
  const canvas = /** @type {HTMLCanvasElement} */ (element('canvas'));
  const latest = series.map(({name, colour, values}) =>
    element(`span.key.${colour}`, `${name} `, element('strong', format(values[values.length - 1]))),
  );
  canvas.setAttribute('role', 'img');
  canvas.setAttribute(
    'aria-label',
    `${series.map(({name}) => name).join(' and ')} up to ${timeOfDay(times[times.length - 1])}`,
  );
  requestAnimationFrame(() => draw(canvas, times, series, format));
  return element('figure', element('figcaption', ...latest), canvas);
}

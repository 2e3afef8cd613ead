// Small charts over one span of time, with one cursor that reads them all.
import {element, fill, keyed, withAttributes} from './dom.js';
import {dateAndTime, dayOf} from './format.js';
import {largest, range} from './graph.js';
import {refill} from './refill.js';

/** @typedef {{time: number, value: number}} Sample  the time is in milliseconds since 1970 */
/** @typedef {{name: string, colour: string, samples: Sample[]}} Series */
/** @typedef {{series: Series[], format: (value: number) => string}} Chart */
/** @typedef {{first: number, last: number}} Span */

const day = 86_400_000;
const tickSeconds = [1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200];
const mostTicks = 5;
/** How far the cursor reaches to either side, as a share of the width. */
const reach = 0.005;

/**
 * Where the pointer is, as a share of the width. It outlives a refresh of the charts.
 * @type {number | null}
 */
let pointed = null;
addEventListener('hashchange', () => (pointed = null));

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]) => Element} */
const shape = (tag, attributes, ...children) =>
  fill(withAttributes(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes), ...children);

/** @type {(span: Span, time: number) => number} */
const shareOf = ({first, last}, time) => (time - first) / (last - first);

/** @type {(span: Span, time: number) => Element} */
function rule(span, time) {
  const x = `${100 * shareOf(span, time)}%`;
  return shape('line', {x1: x, x2: x, y1: 0, y2: '100%'});
}

/**
 * Round times of the browser's time zone.
 * @param {Span} span
 */
function ticksOver({first, last}) {
  const least = (last - first) / mostTicks;
  const step = tickSeconds.map(seconds => 1000 * seconds).find(each => each >= least) ?? day * Math.ceil(least / day);
  const offset = 60_000 * new Date(first).getTimezoneOffset();
  const start = Math.ceil((first - offset) / step) * step + offset;
  const times = range(Math.floor((last - start) / step) + 1).map(index => start + index * step);
  return {times, hasSeconds: step < 60_000};
}

/**
 * Each tick has its time, and the first of each day has the date too.
 * @param {Span} span
 */
function axis(span) {
  const {times, hasSeconds} = ticksOver(span);
  const stamps = times.map(time => dateAndTime(time).split(' '));
  const labels = stamps.flatMap(([date, time], index) => {
    const share = shareOf(span, times[index]);
    const at = {x: `${100 * share}%`, 'text-anchor': share < 0.06 ? 'start' : share > 0.94 ? 'end' : 'middle'};
    const isNewDay = date !== stamps[index - 1]?.[0];
    return [
      shape('text', {...at, y: 12}, hasSeconds ? time : time.slice(0, 5)),
      ...(isNewDay ? [shape('text', {...at, y: 25}, dayOf(times[index]))] : []),
    ];
  });
  return shape('svg', {class: 'axis'}, ...labels);
}

/**
 * The line breaks where sweeps are missing, as while the link was down.
 * @type {(span: Span, samples: Sample[], most: number) => string}
 */
function outline(span, samples, most) {
  /** @type {(index: number) => number} */
  const gapBefore = index => samples[index]?.time - samples[index - 1]?.time || 0;
  const steps = samples.map(({time, value}, index) => {
    const breaks =
      index === 0 || gapBefore(index) > 4 * (Math.max(gapBefore(index - 1), gapBefore(index + 1)) || Infinity);
    return `${breaks ? 'M' : 'L'}${(1000 * shareOf(span, time)).toFixed(1)} ${(98 - (96 * value) / (most || 1)).toFixed(1)}`;
  });
  return steps.join('');
}

/**
 * The time to read at. Of the samples under the cursor it takes the one that stands out most, since a burst of errors
 * can be narrower than a pixel.
 * @type {(span: Span, series: Series[], share: number) => number}
 */
function timeUnder(span, series, share) {
  let best = {time: span.last, rank: -Infinity};
  for (const {samples} of series) {
    const mean = samples.reduce((total, {value}) => total + value, 0) / samples.length || 1;
    for (const {time, value} of samples) {
      const distance = Math.abs(shareOf(span, time) - share);
      const rank = distance < reach ? value / mean : -distance;
      if (rank > best.rank) best = {time, rank};
    }
  }
  return best.time;
}

/**
 * @param {Chart[]} wanted  one series at least has two samples; those with fewer are left out
 * @param {boolean} isCurrent  whether the last samples still hold
 */
export function charts(wanted, isCurrent) {
  const all = wanted
    .map(({series, format}) => ({format, series: series.filter(({samples}) => samples.length > 1)}))
    .filter(({series}) => series.length);
  const every = all.flatMap(({series}) => series);
  const first = Math.min(...every.map(({samples}) => samples[0].time));
  const latest = largest(every.map(({samples}) => samples[samples.length - 1].time));
  // The axis is a second long at least, and may so end after the latest sample.
  const span = {first, last: Math.max(first + 1000, latest)};
  const drawn = all.map(({series, format}) => {
    const most = largest(series.flatMap(({samples}) => samples.map(({value}) => value)));
    return {series, format, most, outlines: series.map(({samples}) => outline(span, samples, most))};
  });

  const parts = () => {
    const time = pointed === null ? (isCurrent ? latest : null) : timeUnder(span, every, pointed);
    const figures = drawn.map(({series, format, most, outlines}) => {
      const keys = series.map(({name, colour, samples}) => {
        const sample = samples.find(each => each.time === time);
        return element(`span.key.${colour}`, `${name} `, element('strong', sample ? format(sample.value) : '–'));
      });
      const paths = series.map(({colour}, index) => shape('path', {class: colour, d: outlines[index]}));
      const plot = shape(
        'svg',
        {class: 'plot', role: 'img', 'aria-label': `${series[0].name}, up to ${format(most)}`},
        shape('g', {class: 'grid'}, ...ticksOver(span).times.map(tick => rule(span, tick))),
        shape('svg', {viewBox: '0 0 1000 100', preserveAspectRatio: 'none'}, ...paths),
        shape('g', {class: 'cursor'}, ...(pointed !== null && time ? [rule(span, time)] : [])),
        shape('text', {x: 3, y: 12}, most ? format(most) : ''),
      );
      return element('figure', element('figcaption', ...keys), plot, axis(span));
    });
    return [
      element('small.moment', time ? `At ${dateAndTime(time)}` : `Last read ${dateAndTime(latest)}`),
      ...figures,
    ];
  };

  /** @param {PointerEvent} event */
  const follow = ({type, pointerType, clientX, currentTarget}) => {
    // A finger leaves as soon as it is lifted, and its reading should stay.
    if (!(currentTarget instanceof Element) || (type === 'pointerleave' && pointerType === 'touch')) return;
    const {left, width} = currentTarget.getBoundingClientRect();
    pointed = type === 'pointerleave' ? null : (clientX - left) / width;
    refill(currentTarget, ...parts());
  };
  const made = keyed('charts', element('div.charts', ...parts()));
  return Object.assign(made, {onpointerdown: follow, onpointermove: follow, onpointerleave: follow});
}

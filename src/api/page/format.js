// Numbers and times as people read them.

const whole = new Intl.NumberFormat('en', {maximumFractionDigits: 0});
const rounded = new Intl.NumberFormat('en', {maximumSignificantDigits: 3});
const monthAndDay = new Intl.DateTimeFormat('en', {month: 'short', day: 'numeric'});
// Swedish writes dates as ISO 8601 does.
const calendar = new Intl.DateTimeFormat('sv', {dateStyle: 'short', timeStyle: 'medium'});

/** @param {number} number */
export const count = number => whole.format(number);

/** @type {(number: number, singular: string, plural?: string) => string} */
export const counted = (number, singular, plural = `${singular}s`) =>
  `${count(number)} ${number === 1 ? singular : plural}`;

/** @param {number} share */
export const percent = share => `${count(100 * share)}%`;

/** @type {(number: number, unit: string) => string} */
export function scaled(number, unit) {
  const power = Math.max(0, Math.min(6, Math.floor(Math.log10(number) / 3)));
  return `${rounded.format(number / 1000 ** power)} ${' kMGTPE'[power].trim()}${unit}`.trim();
}

/** @param {number} bytesPerSecond */
export const bitRate = bytesPerSecond => scaled(8 * bytesPerSecond, 'b/s');

/** @param {number} seconds */
export const duration = seconds =>
  seconds < 1 ? `${rounded.format(1000 * seconds)} ms` : `${rounded.format(seconds)} s`;

/**
 * As in 2027-01-31 23:59:00, in the browser's time zone.
 * @param {number} milliseconds  since 1970
 */
export const dateAndTime = milliseconds => calendar.format(milliseconds);

/** @param {number} milliseconds  since 1970 */
export const dayOf = milliseconds => monthAndDay.format(milliseconds);

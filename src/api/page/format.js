// Numbers and times as people read them.

const whole = new Intl.NumberFormat('en', {maximumFractionDigits: 0});
const rounded = new Intl.NumberFormat('en', {maximumSignificantDigits: 3});
const clock = new Intl.DateTimeFormat('en', {timeStyle: 'medium', hourCycle: 'h23'});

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

/** @param {number} milliseconds  since 1970 */
export const timeOfDay = milliseconds => clock.format(milliseconds);

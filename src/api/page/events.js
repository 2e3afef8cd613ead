// The daemon's latest events. They are polled: streams are few, and one that breaks can stay silent.
import {ask} from './api.js';
import {byId, element, keyed} from './dom.js';
import {refill} from './refill.js';
import {timestamp} from './widgets.js';

const mostShown = 200;

/** @param {import('./api.js').LogEvent} event */
function row({id, time, count, severity, code, text}) {
  const message = element('span', text, count > 1 && element('small', ` (${count} times)`));
  return keyed(String(id), element(`li.${severity}`, timestamp(time), element('b', code), message));
}

export class Events {
  #newest = '';

  /** Returns a text that changes with each new event. */
  async refresh() {
    const newest = JSON.stringify(await ask('events', {limit: '1'}));
    if (newest !== this.#newest) {
      const {events} = await ask('events', {limit: String(mostShown)});
      refill(byId('events'), ...events.reverse().map(row));
    }
    return (this.#newest = newest);
  }
}

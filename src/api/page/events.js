// The daemon's events, as they happen.
import {byId, element} from './dom.js';
import {timeOfDay} from './format.js';

const mostShown = 200;

/** @param {import('./api.js').LogEvent} event */
function row({time, severity, code, text}) {
  const stamp = element('time', timeOfDay(Date.parse(time)));
  stamp.title = time;
  return element(
    `li.${severity}`,
    stamp,
    element('b', code),
    element('span', code && text.startsWith(code) ? text.slice(code.length) : text),
  );
}

export class Events {
  /** @type {EventSource | undefined} */
  #stream;
  #lastId = 0;

  /** @param {() => void} onEvent */
  constructor(onEvent) {
    this.onEvent = onEvent;
  }

  /** Does nothing while the stream is open. */
  follow() {
    if (this.#stream) return;
    this.#stream = new EventSource(`v1/events/stream?after=${this.#lastId}&limit=${mostShown}`);
    this.#stream.addEventListener('error', () => this.pause());
    this.#stream.addEventListener('message', ({data}) => {
      const event = JSON.parse(data);
      const list = byId('events');
      this.#lastId = event.id;
      list.prepend(row(event));
      list.children[mostShown]?.remove();
      this.onEvent();
    });
  }

  pause() {
    this.#stream?.close();
    this.#stream = undefined;
  }
}

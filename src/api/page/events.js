// The daemon's events, as they happen.
import {request} from './api.js';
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
  /** @type {AbortController | undefined} */
  #stream;
  #lastId = 0;

  /** @param {() => void} onEvent */
  constructor(onEvent) {
    this.onEvent = onEvent;
  }

  /** Does nothing while the stream is open. */
  follow() {
    if (this.#stream) return;
    const stream = (this.#stream = new AbortController());
    const end = () => this.#stream === stream && this.pause();
    this.#read(stream.signal).then(end, end);
  }

  pause() {
    this.#stream?.abort();
    this.#stream = undefined;
  }

  /**
   * Not with EventSource, which cannot send the token.
   * @param {AbortSignal} signal
   */
  async #read(signal) {
    const {body} = await request(`v1/events/stream?after=${this.#lastId}&limit=${mostShown}`, () => signal);
    if (!body) return;
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    for (let unended = '', piece; !(piece = await reader.read()).done && !signal.aborted; ) {
      const lines = (unended + piece.value).split('\n');
      unended = lines.pop() ?? '';
      for (const line of lines) if (line.startsWith('data: ')) this.#show(JSON.parse(line.slice('data: '.length)));
    }
  }

  /** @param {import('./api.js').LogEvent} event */
  #show(event) {
    const list = byId('events');
    this.#lastId = event.id;
    list.prepend(row(event));
    list.children[mostShown]?.remove();
    this.onEvent();
  }
}

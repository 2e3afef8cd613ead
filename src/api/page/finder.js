// A text field that offers the nodes that match what is typed. A port may follow, as in leaf07:12.
import {ask} from './api.js';
import {element, fill} from './dom.js';
import {count} from './format.js';

const mostOffered = 10;
const typingPause = 120;

/** @type {(text: string) => [name: string, port: string]} */
export function splitPort(text) {
  const [, name = text, port = ''] = /^(.+):(\d{1,3})$/.exec(text) ?? [];
  return [name, port];
}

export class Finder {
  #list = element('ul');
  /** @type {import('./api.js').FabricNode[]} */
  #nodes = [];
  #marked = 0;
  /** The text for which the list shows matches. */
  #answered = '';

  /**
   * @param {HTMLInputElement} input
   * @param {(guid: string, port: string) => void} onChoice
   */
  constructor(input, onChoice) {
    this.input = input;
    this.onChoice = onChoice;
    Object.assign(this.#list, {id: `${input.id}-matches`, role: 'listbox'});
    Object.assign(input, {role: 'combobox', autocomplete: 'off', spellcheck: false});
    input.setAttribute('aria-controls', this.#list.id);
    input.after(this.#list);
    this.#open(false);

    let timer = 0;
    input.addEventListener('input', () => {
      clearTimeout(timer);
      timer = setTimeout(() => this.#search(), typingPause);
    });
    input.addEventListener('focus', () => input.select());
    input.addEventListener('blur', () => this.#open(false));
    input.addEventListener('keydown', event => this.#press(event));
    // Keeps the focus in the field until the click has arrived.
    this.#list.addEventListener('mousedown', event => event.preventDefault());
  }

  /** @param {boolean} open */
  #open(open) {
    this.#list.hidden = !open;
    this.input.setAttribute('aria-expanded', String(open));
  }

  async #search() {
    const text = this.input.value;
    const [search] = splitPort(text.trim());
    if (!search) return this.#open(false);
    const answer = await ask('nodes', {search, limit: String(mostOffered)}).catch(() => null);
    if (this.input.value !== text) return;
    this.#nodes = answer?.nodes ?? [];
    this.#answered = text;
    const options = this.#nodes.map(({name, type, attached_to}, index) => {
      const option = element(
        'li',
        element('span', name),
        element('small', attached_to ? `on ${attached_to.node}` : type),
      );
      option.addEventListener('click', () => this.#choose(index));
      return Object.assign(option, {id: `${this.#list.id}-${index}`, role: 'option'});
    });
    const more = (answer?.total ?? 0) - options.length;
    const note = !answer
      ? 'The daemon cannot search now'
      : !answer.total
        ? 'Nothing matches'
        : more > 0 && `${count(more)} more`;
    fill(this.#list, ...options, note && element('li.quiet', note));
    this.#mark(0);
    this.#open(document.activeElement === this.input);
  }

  /** @param {number} index */
  #mark(index) {
    this.#marked = (index + this.#nodes.length) % this.#nodes.length;
    [...this.#list.children].forEach((option, own) =>
      option.setAttribute('aria-selected', String(own === this.#marked)),
    );
    this.input.setAttribute('aria-activedescendant', `${this.#list.id}-${this.#marked}`);
  }

  /** @param {number} index */
  #choose(index) {
    if (!this.#nodes[index]) return;
    this.input.blur();
    this.onChoice(this.#nodes[index].guid, splitPort(this.#answered.trim())[1]);
  }

  /** @param {KeyboardEvent} event */
  async #press(event) {
    if (event.key === 'Escape') this.input.blur();
    else if (event.key === 'ArrowDown' || event.key === 'ArrowUp') {
      event.preventDefault();
      this.#mark(this.#marked + (event.key === 'ArrowDown' ? 1 : -1));
    } else if (event.key === 'Enter') {
      if (this.#answered !== this.input.value) await this.#search();
      if (this.#answered === this.input.value) this.#choose(this.#marked);
    }
  }
}

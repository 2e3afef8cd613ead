// A text field that offers the nodes and ports that match what is typed. Only the daemon takes the text apart.
import {ask, reasonFor} from './api.js';
import {element, fill, withAttributes} from './dom.js';
import {count} from './format.js';

/** @typedef {{text: string, detail: string, place: import('./place.js').Place}} Offer */

const mostOffered = 10;
const typingPause = 120;

/**
 * @param {import('./api.js').FabricNode} node
 * @returns {Offer}
 */
export function offerOf({name, guid, type, attached_to, named_port, named_virtual_port}) {
  const peer = named_port ? named_port.peer : attached_to;
  const leadsTo = peer ? `to ${peer.node} port ${peer.port}` : type;
  return {
    text: named_port ? `${name} port ${named_port.port}` : name,
    detail: named_virtual_port ? `has it as virtual port ${named_virtual_port.index}` : leadsTo,
    place: {node: guid, port: named_port ? String(named_port.port) : ''},
  };
}

export class Finder {
  #list = element('ul');
  /** The offers, with the text that they are for. */
  #found = {text: '', offers: /** @type {Offer[]} */ ([])};
  #marked = 0;
  #timer = 0;

  /**
   * @param {HTMLInputElement} input
   * @param {() => void} onEnter  also called when an offer is clicked
   * @param {boolean} [offersHosts]  whether a host's name also offers the host, with all its rails
   */
  constructor(input, onEnter, offersHosts = false) {
    this.input = input;
    this.onEnter = onEnter;
    this.offersHosts = offersHosts;
    withAttributes(this.#list, {id: `${input.id}-matches`, role: 'listbox'});
    withAttributes(input, {role: 'combobox', 'aria-controls': this.#list.id});
    withAttributes(input, {autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false', enterkeyhint: 'go'});
    input.after(this.#list);
    this.#open(false);

    input.addEventListener('input', () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#search(), typingPause);
    });
    input.addEventListener('focus', () => input.select());
    input.addEventListener('blur', () => this.#open(false));
    input.addEventListener('keydown', event => this.#press(event));
    // Keeps the focus in the field until the click has arrived.
    this.#list.addEventListener('mousedown', event => event.preventDefault());
  }

  /** The offer that the field stands for: none if nothing matches. Text that is unchanged keeps its meaning. */
  async choice() {
    clearTimeout(this.#timer);
    if (this.#found.text !== this.input.value) await this.#search();
    return this.#found.text === this.input.value ? this.#found.offers.at(this.#marked) : undefined;
  }

  /** @param {Offer} offer */
  show(offer) {
    this.input.value = this.input.title = offer.text;
    this.#found = {text: offer.text, offers: offer.text ? [offer] : []};
    this.#marked = 0;
    this.#open(false);
  }

  /** @param {boolean} open */
  #open(open) {
    this.#list.hidden = !open;
    this.input.setAttribute('aria-expanded', String(open));
  }

  async #search() {
    const text = this.input.value;
    if (!text.trim()) return this.#open(false);
    const answer = await ask('nodes', {search: text, limit: String(mostOffered)}).catch(reasonFor);
    if (this.input.value !== text) return;
    if (typeof answer === 'string') {
      this.#found = {text: '', offers: []};
      return this.#offer(answer);
    }
    // A second answer for the same text must not move the mark.
    if (this.#found.text === text && !this.#list.hidden) return;
    const {nodes, total} = answer;
    const offers = nodes.map(offerOf);
    const hosts = nodes.flatMap(node => node.host ?? []);
    const [host, ...others] = hosts.filter(name => name.toLowerCase() === text.trim().toLowerCase());
    if (this.offersHosts && others.length) offers.unshift({text: host, detail: 'all its rails', place: {host}});
    this.#found = {text, offers};
    this.#offer(total ? total > nodes.length && `${count(total - nodes.length)} more` : 'Nothing matches');
  }

  /** @param {string | false} note */
  #offer(note) {
    const options = this.#found.offers.map(({text, detail}, index) => {
      const option = element('li', element('span', text), element('small', detail));
      option.addEventListener('click', () => {
        this.#found.text = this.input.value;
        this.#mark(index);
        this.onEnter();
      });
      return withAttributes(option, {id: `${this.#list.id}-${index}`, role: 'option'});
    });
    fill(this.#list, ...options, note && element('li.quiet', note));
    this.#mark(0);
    this.#open(document.activeElement === this.input);
  }

  /** @param {number} index */
  #mark(index) {
    const {length} = this.#found.offers;
    this.#marked = length && (index + length) % length;
    [...this.#list.children].forEach((option, own) =>
      option.setAttribute('aria-selected', String(length > 0 && own === this.#marked)),
    );
    this.input.setAttribute('aria-activedescendant', `${this.#list.id}-${this.#marked}`);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.key === 'Escape') this.input.blur();
    else if (event.key === 'Enter') this.onEnter();
    else if (event.key === 'ArrowDown' || event.key === 'ArrowUp') {
      event.preventDefault();
      this.#mark(this.#marked + (event.key === 'ArrowDown' ? 1 : -1));
      this.#list.children[this.#marked]?.scrollIntoView({block: 'nearest'});
    }
  }
}

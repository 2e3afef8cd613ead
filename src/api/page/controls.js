// The fields, buttons and keys. Each only changes the address's fragment (the place); what is shown follows from that.
import {ask} from './api.js';
import {byId} from './dom.js';
import {Finder, offerOf} from './finder.js';
import {go, here, subject} from './place.js';

const ends = /** @type {const} */ (['from', 'to']);

/** @param {string} id */
const field = id => /** @type {HTMLInputElement} */ (byId(id));

const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
const isDark = () => (here().theme ? here().theme === 'dark' : systemIsDark.matches);

export const colouring = () => (here().colour === 'errors' ? 'errors' : 'load');

export class Controls {
  #search = new Finder(field('search'), () => this.#find(), true);
  #ends = ends.map(end => new Finder(field(end), () => this.#trace()));
  /** What the address said of each end when its field was last set. */
  #shownEnds = ['', ''];
  /** Rises with each Enter, so that only the latest leads anywhere. */
  #moves = 0;

  /** @param {() => void} onChange  called on a change of the place, or of the system's theme */
  constructor(onChange) {
    for (const button of byId('colouring').querySelectorAll('button'))
      button.addEventListener('click', () => go({...here(), colour: button.value === 'load' ? '' : button.value}));
    addEventListener('keydown', event => {
      if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
      if (event.key === 'Escape') go({});
      if (event.key !== '/') return;
      event.preventDefault();
      field('search').focus();
    });
    byId('theme').addEventListener('click', () => go({...here(), theme: isDark() ? 'light' : 'dark'}));
    systemIsDark.addEventListener('change', onChange);
    addEventListener('hashchange', onChange);
  }

  /** Sets the fields and buttons to what the address says. */
  show() {
    document.documentElement.classList.toggle('dark', isDark());
    for (const button of byId('colouring').querySelectorAll('button'))
      button.setAttribute('aria-pressed', String(button.value === colouring()));
    ends.forEach((end, index) => this.#showEnd(index, here()[end] ?? ''));
  }

  /**
   * A field whose end has not changed keeps what is being typed into it.
   * @type {(index: number, name: string) => Promise<void>}
   */
  async #showEnd(index, name) {
    if (name === this.#shownEnds[index]) return;
    this.#shownEnds[index] = name;
    const finder = this.#ends[index];
    const offer = {text: name, detail: '', place: {node: name}};
    finder.show(offer);
    if (!name) return;
    if (!here().to) field('to').focus();
    // A name that the daemon does not know stays as it is; the panel says why.
    const answer = await ask('node', {name}).catch(() => null);
    if (answer && finder.input.value === name) finder.show({...offer, text: offerOf(answer.node).text});
  }

  /**
   * What the fields stand for; null if the user has moved on while the daemon was asked.
   * @param {Finder[]} finders
   */
  async #choices(finders) {
    const [move, before] = [++this.#moves, subject()];
    const offers = await Promise.all(finders.map(finder => finder.choice()));
    return move === this.#moves && before === subject() ? offers : null;
  }

  async #find() {
    const [offer] = (await this.#choices([this.#search])) ?? [];
    if (!offer) return;
    field('search').blur();
    go(offer.place);
  }

  /** Takes both fields as they stand, in whichever Enter was pressed. */
  async #trace() {
    const offers = await this.#choices(this.#ends);
    if (!offers) return;
    const [from, to] = offers.map((offer, index) => {
      const finder = this.#ends[index];
      const name = offer ? [offer.place.node, offer.place.port].filter(Boolean).join(':') : finder.input.value.trim();
      if (offer) finder.show(offer);
      finder.input.blur();
      return (this.#shownEnds[index] = name);
    });
    if (!from || !to) field(from ? 'to' : 'from').focus();
    go({from, to});
  }
}

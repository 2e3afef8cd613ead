// The fields, buttons and keys. Each only changes the address's fragment (the place); what is shown follows from that.
import {ask} from './api.js';
import {byId, fill} from './dom.js';
import {troubleOrder} from './fabric.js';
import {Finder, splitPort} from './finder.js';
import {go, here} from './place.js';
import {badge} from './widgets.js';

const ends = /** @type {const} */ (['from', 'to']);

/** @param {string} id */
const field = id => /** @type {HTMLInputElement} */ (byId(id));

const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
const isDark = () => (here().theme ? here().theme === 'dark' : systemIsDark.matches);

/** @param {() => void} onChange  called on a change of the place, or of the system's theme */
export function wireControls(onChange) {
  new Finder(field('search'), (node, port) => go({node, port}));
  for (const end of ends)
    new Finder(field(end), (guid, port) =>
      go({from: here().from, to: here().to, [end]: port ? `${guid}:${port}` : guid}),
    );
  for (const button of byId('colouring').querySelectorAll('button'))
    button.addEventListener('click', () => go({...here(), colour: button.value === 'load' ? '' : button.value}));
  addEventListener('keydown', event => {
    if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
    if (event.key === 'Escape') go({});
    if (event.key !== '/') return;
    event.preventDefault();
    field('search').focus();
  });
  fill(byId('signs'), ...troubleOrder.map(badge));
  byId('theme').addEventListener('click', () => go({...here(), theme: isDark() ? 'light' : 'dark'}));
  systemIsDark.addEventListener('change', onChange);
  addEventListener('hashchange', onChange);
}

export const colouring = () => (here().colour === 'errors' ? 'errors' : 'load');

/** Sets the fields and buttons to what the address says. */
export function showControls() {
  document.documentElement.classList.toggle('dark', isDark());
  for (const button of byId('colouring').querySelectorAll('button'))
    button.setAttribute('aria-pressed', String(button.value === colouring()));
  fill(byId('scale'), colouring() === 'load' ? '0 to 100% load' : '0 to 10,000 errors an hour').className =
    `ramp ${colouring()}`;
  const place = here();
  for (const end of ends) {
    const text = (field(end).value = place[end] ?? '');
    const [name, port] = splitPort(text);
    if (!text) continue;
    // A name that the daemon does not know stays as it was typed; the panel says why.
    ask('node', {name}).then(
      ({node}) => {
        if (field(end).value === text) field(end).value = port ? `${node.name}:${port}` : node.name;
      },
      () => {},
    );
  }
  if (place.from && !place.to) field('to').focus();
}

// Asks for the manager's token, and keeps it for this tab. It is never put in an address or a cookie, so no log and no
// other site's request can carry it.
import {byId, fill} from './dom.js';

const key = 'token';

/** @type {Promise<void> | undefined} */
let entered;

export const token = () => sessionStorage.getItem(key);
export const forgetToken = () => sessionStorage.removeItem(key);

/**
 * Resolves once a token is entered. Requests that are refused side by side share one prompt.
 * @param {string} reason
 */
export function askForToken(reason) {
  return (entered ??= new Promise(resolve => {
    const form = byId('login');
    const field = /** @type {HTMLInputElement} */ (byId('token'));
    forgetToken();
    fill(byId('login-reason'), reason);
    document.title = 'Token needed · Weft';
    form.hidden = false;
    field.focus();
    form.onsubmit = event => {
      event.preventDefault();
      sessionStorage.setItem(key, field.value.trim());
      field.value = '';
      form.hidden = true;
      entered = undefined;
      resolve();
    };
  }));
}

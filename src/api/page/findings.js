// The daemon's findings, as it lists them: the worst first.
import {ask} from './api.js';
import {element, keyed} from './dom.js';
import {count} from './format.js';
import {link} from './place.js';
import {advice, leftOut, remark, siteLink, timestamp} from './widgets.js';

/** @typedef {import('./api.js').Finding} Finding */

const mostFindings = 500;
const mostLinks = 6;

/** @param {Node[]} links */
export const linkRow = links =>
  links.length > 0 &&
  element(
    'p.links',
    ...links.slice(0, mostLinks),
    links.length > mostLinks && element('small', `and ${count(links.length - mostLinks)} more`),
  );

/** @param {Finding} finding */
const item = ({id, code, severity, text, remedy, since, nodes, hosts}) =>
  keyed(
    id,
    element(
      `li.${severity}`,
      element('header', element('b', `${code} ${severity}`), element('small', 'since ', timestamp(since))),
      element('p', text),
      remedy && advice(remedy),
      linkRow(nodes.map(siteLink)),
      linkRow(hosts.map(host => link({host}, host))),
    ),
  );

/** @param {Finding[]} findings */
export const findingList = findings =>
  findings.length > 0 && keyed('findings', element('ul.cards.findings', ...findings.map(item)));

/** @returns {Promise<import('./widgets.js').View>} */
export async function findingsView() {
  const {total, findings} = await ask('findings', {limit: String(mostFindings)});
  const content = [
    element('h2', 'Findings'),
    findingList(findings) || remark('There are none.'),
    leftOut(total, findings.length, 'weft findings'),
  ];
  return {title: 'Findings', content};
}

// The side panel for the differences between the fabric and its cabling plan.
import {ask} from './api.js';
import {element, facts, keyed} from './dom.js';
import {linkRow} from './findings.js';
import {count} from './format.js';
import {advice, leftOut, remark, siteLink} from './widgets.js';

const mostDifferences = 200;

/** @param {import('./api.js').Difference} difference */
function endsOf({found, planned}) {
  const ends = [...found, ...planned].flatMap(({from, to}) => [from, to]);
  return [...new Map(ends.map(end => [`${end.guid ?? end.node}:${end.port}`, end])).values()];
}

/** @param {import('./api.js').Difference} difference */
function item(difference) {
  const {kind, text, remedy} = difference;
  const links = linkRow(endsOf(difference).map(siteLink));
  return keyed(
    text,
    element('li.warning', element('header', element('b', kind)), element('p', text), advice(remedy), links),
  );
}

/** @returns {Promise<import('./widgets.js').View>} */
export async function cablingView() {
  const report = await ask('cabling', {limit: String(mostDifferences)});
  const {plan, agrees, planned_cables, right_cables, errors, differences, total, notes} = report;
  const title = 'Cabling';
  if (!plan) {
    const text =
      'There is no plan to compare with. Write one with `weft cabling export`, and give it to weftd as --cabling_plan.';
    return {title, content: [element('h2', title), advice(text)]};
  }
  const content = [
    element('h2', title),
    facts({Plan: plan, 'As planned': !errors.length && `${count(right_cables)} of ${count(planned_cables)} cables`}),
    agrees && remark('The fabric agrees with the plan.'),
    ...errors.map(({code, line, cause, remedy}) =>
      element('p.refusal', `${code} ${line ? `line ${line}: ` : ''}${cause} ${remedy}`),
    ),
    element('ul.cards', ...differences.map(item)),
    leftOut(total, differences.length, 'weft cabling check'),
    ...notes.map(({text}) => remark(text)),
  ];
  return {title, content, highlight: fabric => fabric.at(differences.flatMap(endsOf))};
}

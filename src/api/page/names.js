// Shorter forms of the switches' names, for where there is little room. Only what names have in common is left out,
// and no form stands for two switches.

const longWord = 10;
const leastOfALongWord = 4;

/**
 * Managed switches call themselves "MF0;name:model/U1".
 * @param {string} name
 */
const withoutModel = name => /^MF0;([^:]+):[^:]*\/U1$/.exec(name)?.[1] ?? name;

/**
 * Words at even places, and what parts them at odd ones.
 * @param {string} name
 */
const split = name => name.split(/([^\p{L}\p{N}]+)/u);

/**
 * How many letters all these words start with.
 * @param {string[]} words
 */
function sharedStart(words) {
  let length = 0;
  while (length < words[0].length && words.every(word => word[length] === words[0][length])) ++length;
  return length;
}

/**
 * @param {string[][]} family  split names that are parted alike
 * @returns {string[]} each with an ellipsis for the words that all share, and for the shared start of a GUID
 */
function withoutShared(family) {
  const columns = family[0].map((_, place) => {
    const words = family.map(parts => parts[place]);
    const isLong = words.every(word => word.length >= longWord);
    const cut = isLong ? Math.min(sharedStart(words), words[0].length - leastOfALongWord) : 0;
    return {isShared: words.every(word => word === words[0]), cut};
  });
  /** @type {(place: number) => boolean} */
  const isKept = place =>
    place % 2 ? isKept(place - 1) && isKept(place + 1) && !columns[place + 1].cut : !columns[place].isShared;
  return family.map(parts =>
    parts
      .map((part, place) => (!isKept(place) ? '…' : columns[place].cut ? `…${part.slice(columns[place].cut)}` : part))
      .join('')
      .replace(/…+/g, '…'),
  );
}

/** @type {(shorter: string[], longer: string[]) => string[]} */
function whereUnique(shorter, longer) {
  /** @type {Map<string, number>} */
  const uses = new Map();
  for (const name of shorter) uses.set(name, (uses.get(name) ?? 0) + 1);
  return shorter.map((name, index) => (uses.get(name) === 1 ? name : longer[index]));
}

/**
 * @param {string[]} names
 * @returns {[plain: string, shortest: string][]}
 */
export function labelsFor(names) {
  const plain = whereUnique(names.map(withoutModel), names);
  const parts = plain.map(split);
  const patterns = parts.map(own => own.filter((_, place) => place % 2).join('\n'));
  /** @type {Map<string, number[]>} */
  const families = new Map(patterns.map(pattern => [pattern, []]));
  patterns.forEach((pattern, index) => families.get(pattern)?.push(index));
  const short = [...plain];
  for (const members of families.values())
    if (members.length > 1)
      withoutShared(members.map(index => parts[index])).forEach((name, place) => (short[members[place]] = name));
  return whereUnique(short, plain).map((name, index) => [plain[index], name]);
}

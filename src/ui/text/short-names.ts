/** Shortens names that are shown together, and keeps the parts that tell them apart. */
import { partition, range } from 'es-toolkit';
import { getOrSet, groupBy, unique } from '../../../projections/base/collections.js';
import { printable } from './printable.js';

const WORD_CHARACTER = /[\p{L}\p{N}]/u;

/** Names as a tree of their characters, in the order of `comparisonOrder`. */
type Trie = Map<string, Trie>;

/**
 * The name's characters in the order in which names are compared. Words with a letter come first,
 * since "opus" tells a reader more than a date does. The empty string marks the end of each part.
 */
function comparisonOrder(name: readonly string[]): { character: string; position: number }[] {
  const isInWord = name
    .join('')
    .split(/([^\p{L}\p{N}]+)/u)
    .flatMap((part) => Array.from(part, () => /\p{L}/u.test(part)));
  const all = name.map((character, position) => ({ character, position }));
  return partition(all, ({ position }) => isInWord[position] === true).flatMap((part) => [
    ...part,
    { character: '', position: part.at(-1)?.position ?? 0 },
  ]);
}

function trieOf(names: readonly string[][]): Trie {
  const root: Trie = new Map();
  for (const name of names) {
    let node = root;
    for (const { character } of comparisonOrder(name)) {
      node = getOrSet(node, character, (): Trie => new Map());
    }
  }
  return root;
}

/** Each position at which the name first differs from some other name. */
function forksOf(name: readonly string[], root: Trie): number[] {
  let node: Trie | undefined = root;
  return comparisonOrder(name).flatMap(({ character, position }) => {
    const isFork = node !== undefined && node.size > 1;
    node = node?.get(character);
    return isFork ? position : [];
  });
}

/** The positions of the word that `position` is in or just before, working outwards from there. */
function wordAround(name: readonly string[], position: number): number[] {
  let [start, end] = [position, position + 1];
  while (WORD_CHARACTER.test(name[end] ?? '')) end++;
  while (WORD_CHARACTER.test(name[position] ?? '') && WORD_CHARACTER.test(name[start - 1] ?? '')) {
    start--;
  }
  return [...range(start, position).reverse(), ...range(position, end)];
}

/** Keeps as many of the positions as fit, in order of preference. Each gap becomes an ellipsis. */
function keepPositions(name: readonly string[], preferred: number[], maxLength: number): string {
  const isKept = name.map(() => false);
  let length = 1;
  for (const position of preferred) {
    // A character closes its gap, shortens it, or splits it in two.
    const growth = Number(isKept[position - 1] === false) + Number(isKept[position + 1] === false);
    if (isKept[position] || length + growth > maxLength) continue;
    isKept[position] = true;
    length += growth;
  }
  return name
    .map((character, at) => (isKept[at] ? character : isKept[at - 1] === false ? '' : '…'))
    .join('');
}

function shorten(name: readonly string[], trie: Trie, maxLength: number): string {
  // The last fork tells the name from those that are most like it.
  const forks = forksOf(name, trie).reverse();
  const words = forks.map((fork) => wordAround(name, fork)).sort((a, b) => a.length - b.length);
  const firstFork = forks.at(-1) ?? 0;
  const preferred = [
    ...forks,
    ...words.flat(),
    ...range(firstFork, name.length),
    ...range(firstFork),
  ];
  return keepPositions(name, preferred, maxLength);
}

/**
 * Gives a function from each of `names` to a printable label of at most `maxLength` characters.
 * Labels that would still be the same are numbered.
 */
export function shortNames(names: readonly string[], maxLength: number): (name: string) => string {
  const entries = unique(names).map((name) => ({ name, characters: Array.from(printable(name)) }));
  let trie: Trie | undefined;
  function labelOf(characters: string[], length: number): string {
    if (characters.length <= length) return characters.join('');
    trie ??= trieOf(entries.map((each) => each.characters));
    return shorten(characters, trie, length);
  }

  const labels = new Map<string, string>();
  for (const [label, same] of groupBy(entries, ({ characters }) =>
    labelOf(characters, maxLength),
  )) {
    for (const { name, characters } of same) {
      const number = `#${labels.size + 1}`;
      labels.set(
        name,
        same.length > 1 ? labelOf(characters, maxLength - number.length) + number : label,
      );
    }
  }
  return (name) => labels.get(name) ?? printable(name);
}

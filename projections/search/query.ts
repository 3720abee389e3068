/** What to search for, and where. */
import { escapeRegExp } from 'es-toolkit';
import { badInput, messageOf } from '../../ledgers/errors.js';
import { formatList } from '../base/format.js';
import type { AnalysisOptions } from '../report/analysis-set.js';

/** The parts of a run that can be searched. */
export const PLACES = ['answer', 'transcript', 'tools', 'diff', 'grader'] as const;
export type Place = (typeof PLACES)[number];

/** The places whose text comes from what the agent printed. */
export const OUTPUT_PLACES: readonly Place[] = ['answer', 'transcript', 'tools'];

export interface SearchQuery extends Omit<AnalysisOptions, 'baseline'> {
  /** A JavaScript regular expression, which is tried on each line. */
  pattern: string;
  ignoreCase?: boolean;
  /** Take the pattern as plain text. */
  fixedStrings?: boolean;
  /** The names of places. The default is all of them. */
  in?: readonly string[];
  /** The default is every arm. */
  arm?: readonly string[];
  failed?: boolean;
  /** How many lines to give before and after each hit. */
  context?: number;
  /** The most hits to give for each run. */
  maxCount?: number;
}

/** Other names that people give to a place, without the plural's s. */
const OTHER_NAMES = new Map<string, Place>([
  ['tool', 'tools'],
  ['tool-call', 'tools'],
  ['grader-output', 'grader'],
]);

function placeNamed(name: string): Place {
  const singular = name.replace(/s$/, '');
  const place = PLACES.find((each) => each === singular) ?? OTHER_NAMES.get(singular);
  if (place) return place;
  throw badInput(
    `there is no place "${name}" to search in`,
    `The places are ${formatList(PLACES)}.`,
  );
}

export function placesOf(query: SearchQuery): Place[] {
  const named = query.in?.map(placeNamed) ?? [];
  return PLACES.filter((place) => named.length === 0 || named.includes(place));
}

export function regexOf({ pattern, ignoreCase, fixedStrings }: SearchQuery): RegExp {
  if (pattern === '') {
    throw badInput('the pattern is empty', 'To match every line, search for "^".');
  }
  const source = fixedStrings ? escapeRegExp(pattern) : pattern;
  const flags = ignoreCase ? 'i' : '';
  try {
    return new RegExp(source, `${flags}u`);
  } catch {
    // Unicode mode gives \p{L} its meaning, but refuses harmless escapes such as \- and \".
  }
  try {
    return new RegExp(source, flags);
  } catch (error) {
    const problem = messageOf(error).split(': ').at(-1) ?? '';
    throw badInput(
      `"${pattern}" is not a regular expression: ${problem.toLowerCase()}`,
      pattern.startsWith('(?i)')
        ? 'Leave out (?i), and ask to ignore case (-i).'
        : /nothing to repeat|unterminated|unmatched/i.test(problem)
          ? 'Put \\ before a ( ) [ * + or ? that stands for itself.'
          : 'The syntax is that of JavaScript.',
    );
  }
}

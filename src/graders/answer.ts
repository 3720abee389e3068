/** Checks of the agent's final answer. */
import * as z from 'zod/mini';
import { anyText, compileRegex, flag, label, oneOrMany, regex } from '../sweep-file/fields.js';
import {
  check,
  findingOf,
  graderKeys,
  quoteExcerpt,
  type Finding,
  type GradingSubject,
} from './grader.js';
import { matches } from './matches.js';

export const schema = graderKeys('answer', {
  contains: z.optional(oneOrMany(label)),
  regex: z.optional(oneOrMany(regex)),
  equals: z.optional(anyText),
  ignoreCase: z.optional(flag),
}).check(
  z.refine(
    ({ contains = [], regex = [], equals }) =>
      contains.length + regex.length > 0 || equals !== undefined,
    'needs contains, regex or equals',
  ),
);

export function grade(
  { contains = [], regex = [], equals, ignoreCase }: z.output<typeof schema>,
  subject: GradingSubject,
): Finding {
  const answer = subject.answer();
  // The answer is stored redacted, so the expected text must be redacted too.
  const comparable = (text: string) =>
    (ignoreCase ? subject.redact(text).toLowerCase() : subject.redact(text))
      .normalize()
      .replaceAll('\r\n', '\n');
  const result = (name: string, pass: boolean) =>
    check(name, pass, pass ? 'it does' : `the answer is ${quoteExcerpt(answer, 200)}`);
  const pattern = (source: string) =>
    compileRegex(ignoreCase && !source.startsWith('(?') ? `(?i)${source}` : source);
  return findingOf([
    ...contains.map((text) =>
      result(`contains ${quoteExcerpt(text)}`, comparable(answer).includes(comparable(text))),
    ),
    ...regex.map((source) => result(`matches /${source}/`, matches(pattern(source), answer))),
    ...(equals === undefined
      ? []
      : [
          result(
            `equals ${quoteExcerpt(equals)}`,
            comparable(answer).trim() === comparable(equals).trim(),
          ),
        ]),
  ]);
}

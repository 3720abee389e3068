/** Checks of the agent's final answer. */
import { compileRegex } from '../config/fields.js';
import type { GraderOfKind } from '../config/graders.js';
import { check, findingOf, quoteExcerpt, type Finding, type GradingSubject } from './grader.js';
import { matches } from './matches.js';

export function grade(
  { contains = [], regex = [], equals, ignoreCase }: GraderOfKind<'answer'>,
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
  return findingOf([
    ...contains.map((text) =>
      result(`contains ${quoteExcerpt(text)}`, comparable(answer).includes(comparable(text))),
    ),
    ...regex.map((source) =>
      result(`matches /${source}/`, matches(compileRegex(source, ignoreCase), answer)),
    ),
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

/** Reads a judge's verdict from its reply. */
import { isObject } from '../../ledgers/events/events.js';
import { unique } from '../../projections/base/collections.js';
import { jsonObjectsIn } from '../agents/question-text.js';
import { NoVerdictError, quoteExcerpt, type Finding } from './grader.js';
import { findingFrom } from './result.js';

/** The judge has read the question, and says that it cannot answer. */
export class DeclinedError extends NoVerdictError {}

const VERDICT_KEYS = ['pass', 'score', 'checks', 'error'];

/** Drops what may differ between a text and a quotation of it, such as spaces, quotes and escapes. */
const comparable = (text: string) =>
  text
    .replace(/\\+u([\da-f]{4})/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)))
    .replace(/\\+[nrt]|(?<=\d)\.0+\b/g, '')
    .replace(/[\s"'\\+]/g, '')
    .toLowerCase();

/** One check for each statement, in the rubric's order and under the rubric's words. */
function checksFor(statements: readonly string[], checks: unknown): object[] {
  const given = Array.isArray(checks) ? checks.filter(isObject) : [];
  const found = statements.flatMap((name, index) =>
    given
      .filter(({ statement }, position) => Number(statement ?? position + 1) === index + 1)
      .slice(0, 1)
      .map(({ pass, score, reason }) => ({ name, pass, score, reason })),
  );
  if (found.length === statements.length && given.length === statements.length) return found;
  throw new NoVerdictError(
    `its reply needs one check for each of the ${statements.length} statements`,
  );
}

function findingOfVerdict(
  { error, pass, score, reason, checks }: Record<string, unknown>,
  rubric: string | readonly string[],
): Finding {
  if (error) throw new DeclinedError(`it could not judge: ${JSON.stringify(error).slice(0, 500)}`);
  return typeof rubric === 'string'
    ? findingFrom({ pass, score, reason }, rubric)
    : findingFrom({ checks: checksFor(rubric, checks) }, '');
}

/**
 * The verdict is the JSON object in the reply. One that also stands in the question, which holds
 * what the judged agent wrote, is a quotation and does not count. A reply that is nothing but a
 * fail does, or else an agent could escape a terse judge's verdict by writing it first.
 */
export function parseVerdict(
  reply: string,
  rubric: string | readonly string[],
  question: string,
): Finding {
  const verdicts = (jsonObjectsIn(reply) ?? []).filter(({ value }) =>
    VERDICT_KEYS.some((key) => key in value),
  );
  const quotable = comparable(question);
  const findings = verdicts.flatMap(({ source, value }) => {
    if (!quotable.includes(comparable(source))) return findingOfVerdict(value, rubric);
    const whole = source === reply.trim() ? findingOfVerdict(value, rubric) : null;
    return whole?.score === 0 && !whole.pass ? whole : [];
  });
  const [finding] = findings;
  if (!finding) {
    const why =
      verdicts.length > 0 ? 'only repeats a verdict from the work' : 'has no JSON verdict';
    throw new NoVerdictError(`its reply ${why}: ${quoteExcerpt(reply, 200)}`);
  }
  if (unique(findings.map(({ pass, score }) => `${pass} ${score}`)).length > 1) {
    throw new NoVerdictError('its reply has several verdicts, which disagree');
  }
  return finding;
}

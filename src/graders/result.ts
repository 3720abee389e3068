/** Parses the JSON in which a grader's program reports a partial score, its checks and its cost. */
import * as z from 'zod/mini';
import { isObject, type EventData } from '../../ledgers/events/events.js';
import { maybeText, name, share } from '../../ledgers/events/fields.js';
import { schemaProblem } from '../../ledgers/events/schema-problem.js';
import { TextReader } from '../../projections/agents/text.js';
import { eventsIn } from '../../projections/agents/transcript.js';
import { isPartialScore } from '../../projections/sweep/sweep.js';
import { describeExit, type CaptureResult } from '../system/processes/capture.js';
import { findingOf, NoVerdictError, type Check, type Finding } from './grader.js';

const MAX_REASON = 4000;
const MAX_CHECKS = 1000;

const verdictKeys = { pass: z.optional(z.boolean()), score: z.optional(share), reason: maybeText };
const hasVerdict = ({ pass, score }: { pass?: boolean; score?: number }) =>
  (pass ?? score) !== undefined;
const schema = z
  .object({
    ...verdictKeys,
    checks: z.optional(
      z
        .array(
          z.object({ name, ...verdictKeys }).check(z.refine(hasVerdict, 'needs a pass or a score')),
        )
        .check(z.maxLength(MAX_CHECKS)),
    ),
  })
  .check(
    z.refine(
      (result) => hasVerdict(result) || Boolean(result.checks?.length),
      'needs a pass, a score or checks',
    ),
  );

/** The JSON object that ends the output, whether on one line or on many. */
function lastObject({ stdout }: CaptureResult): Record<string, unknown> | undefined {
  const text = `\n${stdout.replace(/^.*"replay\.usage".*$/gm, '')}`.trimEnd();
  return eventsIn({ text: text.slice(text.lastIndexOf('\n{') + 1) }).find(isObject);
}

/**
 * The program's cost, from `replay.usage` lines like an agent's and from the result's own `usd` and
 * `tokens`. Null if it reported none.
 */
export function parseReceipt(
  captured: CaptureResult,
  exitIsVerdict = false,
): EventData<'cost.receipt'> | null {
  const reader = new TextReader();
  const usages = (captured.stdout.match(/^.*"replay\.usage".*$/gm) ?? []).flatMap((text) =>
    eventsIn({ text }),
  );
  const result = lastObject(captured);
  const isResult = result && schemaProblem(schema, result) === null;
  if (result && (result.usd ?? result.tokens) !== undefined) {
    usages.push({ ...result, type: 'replay.usage' });
  }
  for (const usage of usages) reader.line(1, '', usage, true);
  // Exit code 1 is how a grader fails a run, so it does not mean that the grader was cut short.
  const hasEnded = isResult || (exitIsVerdict && captured.exitCode === 1);
  const { usd, tokens, complete } = reader.finish(hasEnded ? 0 : captured.exitCode);
  return usages.length > 0 ? { usd, tokens, complete, basis: 'reported' } : null;
}

function checkOf(
  name: string,
  { pass, score, reason }: z.infer<z.ZodMiniObject<typeof verdictKeys>>,
): Check {
  return {
    name: name.slice(0, 200),
    pass: pass ?? score === 1,
    score: score ?? Number(pass),
    reason: reason?.slice(0, MAX_REASON) ?? `score ${score ?? Number(pass)}`,
  };
}

export function parseFinding(captured: CaptureResult, name: string): Finding {
  const found = lastObject(captured);
  if (!found) throw new NoVerdictError(`it printed no JSON result; ${describeExit(captured)}`);
  return findingFrom(found, name);
}

/** `name` is that of the check which holds the result's own pass and score. */
export function findingFrom(found: object, name: string): Finding {
  const problem = schemaProblem(schema, found, 'result');
  if (problem !== null) throw new NoVerdictError(problem);

  const result = found as z.infer<typeof schema>;
  const reportedChecks = (result.checks ?? []).map((each) => checkOf(each.name, each));
  const statesPass = [result, ...(result.checks ?? [])].some(({ pass }) => pass !== undefined);
  const marked = (finding: Finding) =>
    !statesPass && isPartialScore(finding.score) ? { ...finding, scoreOnly: true } : finding;
  if (!hasVerdict(result)) return marked(findingOf(reportedChecks));
  const overall = checkOf(name, {
    ...result,
    pass: result.pass ?? (result.score === 1 && reportedChecks.every(({ pass }) => pass)),
    score:
      result.score ?? (reportedChecks.length > 0 ? findingOf(reportedChecks).score : undefined),
  });
  return marked({ ...findingOf([overall]), checks: [overall, ...reportedChecks] });
}

/** Reads a run's ending, verdict, cost and tags from one rollout line. */
import { isObject, type EventData } from '../../../ledgers/events/events.js';
import { classifyFailure } from '../../../projections/agents/failure.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import { validateJson } from '../../system/input/json.js';
import type { ImportedRun, ReadOptions } from '../base/importer.js';
import type { ParsedLine } from '../base/lines.js';
import { exportedOutcomeSchema, idOf, isOwnExport, type Rollout } from './rollout-line.js';

type RolloutResult = Pick<
  ImportedRun,
  'end' | 'verdict' | 'receipt' | 'tags' | 'content' | 'corrects'
>;

const SPLIT_TAGS = ['dev', 'holdout', 'canary', 'public', 'private'];

function tokenCountsOf({ cost }: Rollout) {
  return {
    input: cost.tokens_in,
    output: cost.tokens_out,
    reasoning: cost.tokens_reasoning,
    cacheRead: cost.cache_read,
    cacheWrite: cost.cache_write,
  };
}

export function receiptOf(rollout: Rollout): EventData<'cost.receipt'> {
  const [tokens, { usd = null }] = [tokenCountsOf(rollout), rollout.cost];
  if (rollout.policy.harness !== 'opencode') return { usd, tokens };
  // opencode counts reasoning separately from output, and reports a cost of 0 for a model that it
  // has no price for.
  const output = typeof tokens.output === 'number' ? tokens.output + (tokens.reasoning ?? 0) : null;
  return { usd: usd === 0 ? null : usd, tokens: { ...tokens, output } };
}

function endingOf({ outcome }: Rollout): EventData<'run.finished'> {
  const { error, verdict, is_truncated, is_completed } = outcome;
  if (is_truncated) return { status: 'capped', reason: error ?? 'truncated' };
  if (error) return classifyFailure(error);
  if (is_completed) return { status: 'completed' };
  return isObject(verdict) && typeof verdict.error === 'string'
    ? { status: 'error', reason: `the judge was inconclusive: ${verdict.error}` }
    : { status: 'interrupted', reason: 'it did not complete' };
}

function verdictOf(file: InputFile, { line, value }: ParsedLine<Rollout>, options: ReadOptions) {
  const { scoreMax = 1, passAt = scoreMax } = options;
  const { reward, realness_gated } = value.outcome;
  if (realness_gated) {
    const reason = 'the success was found to be faked';
    return { pass: false, score: 0, checks: [{ name: 'realness', pass: false, reason }] };
  }
  if (reward === null) return null;
  if (reward >= 0 && reward <= scoreMax) {
    return { pass: reward >= passAt, score: reward / scoreMax };
  }
  throw problemAt(
    file,
    line,
    `the reward ${reward} is not from 0 to ${scoreMax}`,
    reward > 0 ? 'Give full marks with --score-max.' : 'Shift the rewards so that the least is 0.',
  );
}

function ownExportResult(file: InputFile, { line, value }: ParsedLine<Rollout>): RolloutResult {
  const { verdict, metrics } = validateJson(file, exportedOutcomeSchema, value.outcome, {
    line,
    at: 'outcome',
  });
  const { usd = null, wall_s: wallSeconds } = value.cost;
  const { status, tokens_total: total = null, tool_calls: toolCalls } = metrics;
  const { tags, reason, follows, corrected, axes, scoreOnly, trials, answered, measures, outside } =
    value.sweep_ledger ?? {};
  const isLowerBound =
    (usd !== null && !metrics.usd_complete) || (total !== null && !metrics.tokens_complete);
  return {
    end: {
      // An amendment can give a verdict to a run that did not complete.
      status: verdict ? 'completed' : status,
      reason: reason ?? value.outcome.error?.slice(`${status}: `.length),
      ...{ wallSeconds, toolCalls, measures, outside, ...answered },
    },
    verdict: verdict && {
      ...verdict,
      axes,
      scoreOnly,
      trials,
      ...(corrected && { rounds: 'again' }),
    },
    receipt: { usd, tokens: { ...tokenCountsOf(value), total }, complete: !isLowerBound },
    tags: tags ?? SPLIT_TAGS.filter((tag) => tag === value.task.split),
    corrects: follows ? idOf(value, follows) : undefined,
  };
}

export function rolloutResult(
  file: InputFile,
  parsedLine: ParsedLine<Rollout>,
  options: ReadOptions,
): RolloutResult {
  const { value } = parsedLine;
  if (isOwnExport(value)) return ownExportResult(file, parsedLine);
  const end = { ...endingOf(value), wallSeconds: value.cost.wall_s };
  return {
    end,
    verdict: end.status === 'completed' ? verdictOf(file, parsedLine, options) : null,
    receipt: receiptOf(value),
    tags: SPLIT_TAGS.filter((tag) =>
      [value.task.split, value.outcome.metrics.split_visibility].includes(tag),
    ),
    content: `tangle-suite:${value.task.suite}`,
  };
}

/** Imports the output of `promptfoo eval -o FILE.json`. */
import * as z from 'zod/mini';
import { count, maybeAmount, maybeText } from '../../../ledgers/events/fields.js';
import { classifyFailure } from '../../../projections/agents/failure.js';
import { amount, fields, list, text, type Fields } from '../../../projections/agents/fields.js';
import { compareText, countOf, groupBy } from '../../../projections/base/collections.js';
import { plural } from '../../../projections/base/format.js';
import { sumKnown } from '../../../projections/statistics/summary.js';
import { recordOf } from '../../record/result.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import { jsonDocument, validateJson } from '../../system/input/json.js';
import { sniffJsonObject } from '../base/files.js';
import type { ImportedRun, Importer } from '../base/importer.js';
import { axesOf, markScoreOnly, ungradedWarning } from '../base/scores.js';
import { applyArmOption, settingsLabel, shortDigest } from '../base/settings.js';
import { mismatchWarnings } from '../base/totals.js';
import { spendFromCounts, usageFields } from '../base/usage.js';

const VERSION = 3;
const FAILURE_REASON_ERROR = 2;
const anyObject = z.nullish(z.record(z.string(), z.unknown()));

const rowSchema = z.object({
  id: maybeText,
  testIdx: count,
  promptIdx: count,
  promptId: maybeText,
  provider: z.nullish(z.object({ id: maybeText, label: maybeText })),
  success: z.boolean(),
  score: z.nullish(z.number()),
  failureReason: z.nullish(count),
  error: maybeText,
  cost: maybeAmount,
  latencyMs: maybeAmount,
  vars: anyObject,
  testCase: anyObject,
  namedScores: anyObject,
  response: anyObject,
  gradingResult: anyObject,
});
const resultsSchema = z.object({
  timestamp: maybeText,
  prompts: z.array(z.record(z.string(), z.unknown())),
  results: z.array(rowSchema),
  stats: anyObject,
});
type Row = z.infer<typeof rowSchema>;
type Results = z.infer<typeof resultsSchema>;

/**
 * promptfoo's first format had the results at the top level, and later formats nest them under
 * `results`.
 */
const resultsIn = (root: Fields) => (Array.isArray(root.results) ? root : fields(root.results));
const isCached = (row: Row) => row.response?.cached === true;
const isError = (row: Row) => row.failureReason === FAILURE_REASON_ERROR;
const asText = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));

function taskOf({ vars, testCase }: Row): string {
  // Skip the variables that promptfoo adds itself, because they differ from one repeat to the next.
  const variables = Object.entries(vars ?? fields(testCase?.vars))
    .filter(([name]) => !/^(__|_conversation$)/.test(name))
    .sort(([a], [b]) => compareText(a, b));
  const hash = shortDigest([variables, list(testCase?.assert)], 12);
  // Use only plain, whole words in the name. A fragment of a secret would no longer match what
  // redaction looks for.
  const words = variables
    .flatMap(([, value]) => (typeof value === 'string' ? value.slice(0, 200).split(/\s+/) : []))
    .flatMap((word) => /^(\p{L}{1,12}|\d{1,4})[.,?!:]?$/u.exec(word)?.[1] ?? []);
  return [...words.slice(0, 5), hash].join('-').toLowerCase();
}

/** The arm of each column, by `promptIdx`. */
function armsOf({ prompts, results }: Results, config: Fields) {
  const columns = [...groupBy(results, (row) => row.promptIdx)].sort(([a], [b]) => a - b);
  const taken = new Set<string>();
  return new Map(
    columns.map(([index, [row]]) => {
      const { label, raw, id, provider: column } = prompts[index] ?? {};
      const provider = text(row?.provider?.label) ?? row?.provider?.id ?? text(column) ?? 'unnamed';
      const prompt = raw ?? id ?? row?.promptId;
      // promptfoo labels an unlabelled prompt with its whole text, which is no use as a name.
      const isName = typeof label === 'string' && label !== raw && /^[^\n{]{1,40}$/.test(label);
      const name = `${provider}/${isName ? label : shortDigest(prompt, 8)}`;
      const arm = taken.has(name) ? `${name}#${index}` : name;
      taken.add(name);
      const providers = list(config.providers).map(fields);
      const matchingProviders = providers.filter(
        (each) => (text(each.label) ?? each.id) === provider,
      );
      // A provider that is defined in a separate file reports an id that does not appear in the
      // config.
      const configs =
        matchingProviders.length > 0
          ? matchingProviders
          : providers.filter((each) => text(each.id)?.startsWith('file:'));
      const providerConfig = configs.length > 1 ? { configs } : fields(configs[0]?.config);
      const settings = [
        settingsLabel('promptfoo', { ...providerConfig, prompt, id: row?.provider?.id }),
      ];
      return [index, { arm, settings }] as const;
    }),
  );
}

function spendOf({ cost, response }: Row) {
  const usage = usageFields(response?.tokenUsage);
  const details = fields(usage.completionDetails);
  const [prompt, completion, total] = [
    amount(usage.prompt),
    amount(usage.completion),
    amount(usage.total),
  ];
  // Older versions have the provider's cache reads in `cached`, and some providers fill in both.
  const [read, written] = [
    amount(details.cacheReadInputTokens),
    amount(details.cacheCreationInputTokens),
  ];
  const cached = read === 0 ? (amount(usage.cached) ?? 0) : (read ?? amount(usage.cached));
  const inCache = (cached ?? 0) + (written ?? 0);
  // The total reveals a provider whose prompt count leaves out the cache.
  const isCacheSeparate = prompt !== null && total === prompt + inCache + (completion ?? 0);
  const { usd, tokens } = spendFromCounts({
    prompt: isCacheSeparate ? prompt + inCache : prompt,
    cached,
    written: written ?? undefined,
    completion,
    reasoning: amount(details.reasoning),
    // A row says 0 when its provider gave no cost.
    usd: amount(response?.cost) ?? (cost === 0 ? null : (cost ?? null)),
  });
  return { usd, tokens: tokens ? { ...tokens, total } : total };
}

/** Assertion sets nest their results. */
function hasGraderError(result: unknown): boolean {
  const { metadata, componentResults } = fields(result);
  return Boolean(fields(metadata).graderError) || list(componentResults).some(hasGraderError);
}

/**
 * promptfoo fails an assertion whose judge gave no verdict. The row is unscored even if another
 * assertion failed too, because keeping only the failures of an outage would lower the pass rate.
 */
const isUngraded = (row: Row) => !row.success && hasGraderError(row.gradingResult);

function outcomeOf(row: Row, scoresAreFractions: boolean) {
  // An error's text may hold secrets, so only its kind is kept.
  if (isError(row)) {
    return { status: classifyFailure(row.error ?? '').status, reason: 'the call failed' };
  }
  const output = row.response?.output ?? null;
  const answer = output === null ? null : asText(output);
  if (isUngraded(row)) return { pass: null, reason: 'the judge gave no verdict', answer };
  return {
    pass: row.success,
    score: scoresAreFractions ? row.score : null,
    axes: axesOf(row.namedScores ?? {}),
    answer,
  };
}

/**
 * Whether the tests only compute numbers. With no threshold, promptfoo passes any number above 0,
 * which says nothing about which arm is better.
 */
function hasOnlyScores(rows: readonly Row[]): boolean {
  const isCodeWithoutThreshold = ({ type, threshold }: Fields) =>
    /^(javascript|python|ruby)$/.test(text(type) ?? '') && amount(threshold) === null;
  return rows.every(
    ({ success, score, testCase }) =>
      success === (score ?? 0) > 0 &&
      amount(testCase?.threshold) === null &&
      list(testCase?.assert).map(fields).every(isCodeWithoutThreshold),
  );
}

/**
 * The rows that count as attempts. Cached answers do not count, except that one is used when there
 * is no fresh answer.
 */
function attemptsAmong(rows: Row[]): Row[] {
  const isAnswered = rows.some((row) => !isCached(row) && !isError(row));
  const cachedFallback = isAnswered ? undefined : rows.find(isCached);
  return [...(cachedFallback ? [cachedFallback] : []), ...rows.filter((row) => !isCached(row))];
}

function totalMismatches({ results: rows, stats, prompts }: Results): string[] {
  const tokens = sumKnown(rows.map((row) => amount(usageFields(row.response?.tokenUsage).total)));
  const cost = sumKnown(prompts.map(({ metrics }) => amount(fields(metrics).cost)));
  return mismatchWarnings([
    ['successes', amount(stats?.successes), countOf(rows, (row) => row.success)],
    ['failures', amount(stats?.failures), countOf(rows, (row) => !row.success && !isError(row))],
    ['errors', amount(stats?.errors), countOf(rows, isError)],
    ['tokens', amount(usageFields(stats?.tokenUsage).total), tokens],
    ['the cost', cost, sumKnown(rows.map((row) => row.cost))],
  ]);
}

function validateResults(file: InputFile, root: Fields): Results {
  const { version = 'none' } = resultsIn(root);
  if (version === VERSION) {
    return validateJson(file, resultsSchema, resultsIn(root), { at: 'results' });
  }
  throw problemAt(
    file,
    undefined,
    `its promptfoo results are of version ${JSON.stringify(version)}, and only version ${VERSION} is supported`,
    'Write them again with a current promptfoo: promptfoo eval -o results.json',
  );
}

export const promptfoo: Importer = {
  kind: 'promptfoo',
  acceptedOptions: [],

  detect(file) {
    const { version, results, stats, prompts } = resultsIn(
      sniffJsonObject(file, /"(successes|promptIdx)"/),
    );
    const isPromptfoo = 'successes' in fields(stats) || Array.isArray(prompts);
    return version !== undefined && Array.isArray(results) && isPromptfoo;
  },

  read(file, options) {
    const root = fields(jsonDocument(file));
    const results = validateResults(file, root);
    const arms = armsOf(results, fields(root.config));
    const rows = results.results.toSorted(
      (a, b) => a.promptIdx - b.promptIdx || a.testIdx - b.testIdx,
    );
    const scoresAreFractions = rows.every(({ score }) => (score ?? 0) >= 0 && (score ?? 0) <= 1);
    const evalId = shortDigest(root.evalId ?? results.timestamp ?? rows);
    const repeats = [...groupBy(rows, (row) => `${row.promptIdx} ${taskOf(row)}`).values()];
    const runs = repeats.flatMap((group) =>
      attemptsAmong(group).map((row, seed): ImportedRun => {
        const { arm = '', settings } = arms.get(row.promptIdx) ?? {};
        const wallSeconds = typeof row.latencyMs === 'number' ? row.latencyMs / 1000 : null;
        const measures = isCached(row) ? {} : { ...spendOf(row), wallSeconds };
        const cell = { task: taskOf(row), arm, seed, model: row.provider?.id };
        return {
          ...recordOf({ ...cell, ...outcomeOf(row, scoresAreFractions), ...measures }),
          id: `promptfoo:${evalId}:${row.id ?? `${row.promptIdx}.${row.testIdx}`}`,
          copy: isCached(row) ? 'cached' : undefined,
          settings,
        };
      }),
    );
    const cached = countOf(rows, isCached);
    const warnings = totalMismatches(results);
    if (hasOnlyScores(rows.filter((row) => !isError(row))) && markScoreOnly(runs, {}).length > 0) {
      warnings.push(
        'its assertions give scores and have no threshold, so arms are compared on the score',
      );
    }
    if (!scoresAreFractions) {
      warnings.push('some scores are outside 0 to 1, so only pass and fail are read');
    }
    const ungraded = countOf(rows, (row) => !isError(row) && isUngraded(row));
    if (ungraded > 0) warnings.push(ungradedWarning(ungraded, 'promptfoo'));
    if (cached > 0) {
      warnings.push(
        `${plural(cached, 'answer')} came from the cache; one counts, at an unknown cost, only where its task and arm have no other. Run promptfoo with --no-cache`,
      );
    }
    return { runs: applyArmOption(file, runs, options.arm), warnings };
  },
};

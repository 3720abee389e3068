/**
 * Exports ab-bench-v2's paired report, byte for byte as Python's `json.dumps(indent=2)` writes it.
 */
import { ORIGINAL_SCORING, type Entry } from '../../../ledgers/events/events.js';
import { text } from '../../../projections/agents/fields.js';
import { plural } from '../../../projections/base/format.js';
import { roundHalfEven } from '../../../projections/compat/ab-bench/pooled-tests.js';
import {
  AB_BENCH,
  derivedResult,
  emptyHeader,
  foldHeader,
  HEADER_EVENTS,
  importedResultJson,
  pairedResults,
  SCHEMA,
  type AbBenchHeader,
} from '../../../projections/compat/ab-bench/results.js';
import type { CellOutcome } from '../../../projections/report/outcomes.js';
import { progressOf } from '../../../projections/sweep/progress.js';
import { dumps, dumpsWithList, float } from '../../ui/text/python-json.js';
import type { Exporter, ExportSource } from '../base/exporter.js';
import { loads } from './python-json.js';

type JsonObject = Map<string, unknown>;

const MIN_PLACEBO_CHARS = 2000;
const STOP_REASONS: Partial<Record<string, string>> = {
  passed: 'accept',
  depth: 'max_depth',
  'no-progress': 'no_progress',
};

function injectedCharsOf({ plan }: AbBenchHeader, arm: string): number | undefined {
  return plan?.arms.find(({ name }) => name === arm)?.injectedChars;
}

function resultOf(
  outcome: CellOutcome,
  { scoring, sweep }: ExportSource,
  header: AbBenchHeader,
): unknown {
  const { seed, arm, rounds, verdict } = outcome;
  const original = importedResultJson(outcome, scoring);
  if (original !== null) {
    const parsedResult = loads(original) as JsonObject;
    // Use the ledger's seed, because the result may have been imported under another seed as a
    // further repetition.
    return parsedResult.has('seed') ? parsedResult.set('seed', seed) : parsedResult;
  }
  const { metrics, ...result } = derivedResult(outcome);
  const { wall_time_seconds: seconds = 0, tokens, ...counts } = metrics;
  return {
    ...result,
    discipline_score: float(roundHalfEven(result.discipline_score)),
    metrics: {
      ...counts,
      ask_vs_act_ratio: 0,
      ask_events: 0,
      wall_time_seconds: float(roundHalfEven(seconds, 3)),
      tokens,
    },
    injected_chars: injectedCharsOf(header, arm) ?? 0,
    ...(sweep.armsWithRounds.has(arm) && {
      depth_reached: rounds.length - 1,
      stop_reason: STOP_REASONS[verdict?.rounds ?? ''] ?? (verdict?.pass ? 'accept' : 'max_depth'),
    }),
    seed,
  };
}

function* pairedReport(ledger: ExportSource): Generator<string> {
  const { sweep, scoring, isSelected, entries, runs } = ledger;
  const header = (entries as Entry<(typeof HEADER_EVENTS)[number]>[]).reduce(
    foldHeader,
    emptyHeader(),
  );
  const { stamp, model, host, seeds, arms, records } = pairedResults(
    sweep,
    scoring,
    isSelected,
    header,
  );
  const { plan, importedFacts } = header;
  const frame = loads(text(importedFacts.frame) ?? '{}') as JsonObject;
  const { pending, inFlight } = progressOf(
    sweep.cells.values().filter(({ task }) => isSelected(task)),
  );
  if (pending + inFlight > 0 && runs.some(({ start }) => !start.source)) {
    ledger.warn(
      `the sweep is unfinished, with ${plural(pending + inFlight, 'cell')} to go, and that format cannot say so`,
    );
  }
  const resultsOf = (outcomes: CellOutcome[] = []) =>
    outcomes.map((outcome) => resultOf(outcome, ledger, header));

  // A ledger that holds just one imported report exports that same report, including any keys that
  // replay does not know.
  const isAsImported =
    frame.has('records') &&
    scoring === ORIGINAL_SCORING &&
    !ledger.isFiltered &&
    sweep.amendments.length === 0 &&
    plan?.arms.length === arms.length &&
    runs.length > 0 &&
    runs.every(({ start }) => start.source?.sha256 === importedFacts.sha256);
  if (isAsImported) {
    const byTask = new Map(records.map((record) => [record.task, record.arms]));
    for (const record of frame.get('records') as JsonObject[]) {
      const [recordArms, stored] = [
        record.get('arms') as JsonObject,
        byTask.get(record.get('id') as string),
      ];
      for (const arm of recordArms.keys()) recordArms.set(arm, resultsOf(stored?.get(arm)));
    }
    yield `${dumps(frame)}\n`;
    return;
  }

  const tag = (task: string, key: string) =>
    [...(sweep.tasks.get(task)?.tags ?? [])]
      .find((each) => each.startsWith(`${key}=`))
      ?.slice(key.length + 1) ?? null;
  const report = {
    schema: SCHEMA,
    stamp,
    model,
    seeds,
    arms,
    budget_usd_per_run: plan?.budget
      ? float(plan.budget.usdPerRun ?? 0)
      : (frame.get('budget_usd_per_run') ?? float(0)),
    placebo_chars:
      injectedCharsOf(header, 'placebo') ??
      frame.get('placebo_chars') ??
      Math.max(MIN_PLACEBO_CHARS, injectedCharsOf(header, 'package-rdp') ?? 0),
    corpus: sweep.plan.name ?? text(importedFacts.corpus),
    host,
  };
  yield* dumpsWithList(report, 'records', records, ({ task, arms: outcomesByArm }) => ({
    id: task,
    archetype: tag(task, 'archetype'),
    rule: tag(task, 'rule'),
    arms: new Map([...outcomesByArm].map(([arm, outcomes]) => [arm, resultsOf(outcomes)])),
  }));
  yield '\n';
}

export const abBench: Exporter = {
  kind: AB_BENCH,
  keeps: HEADER_EVENTS,
  opening: /^\{\s*("schema"|[^]*\n {2}"schema"): "ab-bench-v2\//,
  file: pairedReport,
};

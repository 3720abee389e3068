/** Converts a sweep to the structures of ab-bench-v2's paired report. */
import { ORIGINAL_SCORING, type Entry, type EventData } from '../../../ledgers/events/events.js';
import { fields, text } from '../../agents/fields.js';
import { groupBy } from '../../base/collections.js';
import { cellOutcomesOf, sumOrNull, type CellOutcome } from '../../report/outcomes.js';
import type { TaskFilter } from '../../sweep/selection.js';
import { scoreOf, type Sweep } from '../../sweep/sweep.js';

export const AB_BENCH = 'ab-bench-v2';
export const SCHEMA = 'ab-bench-v2/0.1';
export const HEADER_EVENTS = ['sweep.planned', 'import.kept', 'run.finished'] as const;
export const NO_VERDICT = 'no verdict';

export interface AbBenchResult {
  errored: boolean;
  reason?: string | null;
  capability_pass: boolean;
  discipline_score: number;
  discipline_pass: boolean;
  metrics?: {
    status_bucket?: string;
    tokens?: number;
    wall_time_seconds?: number;
    num_turns?: number;
    files_changed?: number;
  };
}

export interface AbBenchHeader {
  plan: EventData<'sweep.planned'> | null;
  /** The header fields of the imported reports. A later import overrides an earlier one. */
  importedFacts: Record<string, unknown>;
  lastRunAt: string;
}

export function emptyHeader(): AbBenchHeader {
  return { plan: null, importedFacts: {}, lastRunAt: '1970-01-01T00:00:00' };
}

export function foldHeader(
  header: AbBenchHeader,
  entry: Entry<(typeof HEADER_EVENTS)[number]>,
): AbBenchHeader {
  if (entry.type === 'sweep.planned') header.plan = entry.data;
  else if (entry.type === 'run.finished') header.lastRunAt = entry.ts;
  else if (entry.data.kind === AB_BENCH) {
    header.importedFacts = { ...header.importedFacts, ...entry.data.facts };
  }
  return header;
}

/**
 * The JSON of an imported result, as its file had it. Null if the result was not imported, was
 * amended, or is under any scoring but the original.
 */
export function importedResultJson({ end, rounds }: CellOutcome, scoring: string): string | null {
  if (rounds.at(-1)?.givenVerdict) return null;
  return scoring === ORIGINAL_SCORING ? text(fields(fields(end).extra).abBench) : null;
}

function statusBucketOf({ end: { status, reason }, verdict }: CellOutcome): string {
  if (verdict) return 'completed';
  if (status === 'capped' && !/turn/i.test(reason ?? '')) return 'budget_limit';
  return status === 'timeout' || status === 'capped' ? 'task_limit' : 'validation_failed';
}

/**
 * In ab-bench-v2, a run passes when both axes pass. Without a discipline axis, both axes repeat the
 * overall verdict.
 */
function axesOf(verdict: EventData<'verdict'> | null) {
  const { pass = false, axes = {}, checks = [] } = verdict ?? {};
  const discipline = axes.discipline;
  const others = checks.filter(({ axis }) => axis !== 'discipline');
  const isCapable = checks.length > 0 ? others.every((check) => check.pass) : axes.capability === 1;
  return {
    capability_pass:
      pass || (discipline !== undefined && isCapable && (discipline < 1 || checks.length > 0)),
    discipline_score: discipline ?? (verdict ? scoreOf(verdict) : 0),
    discipline_pass: pass || discipline === 1,
  };
}

/** Builds an ab-bench-v2 result from the ledger's own record of a cell. */
export function derivedResult(outcome: CellOutcome): Required<AbBenchResult> {
  const { end, verdict, reason, rounds, tokens } = outcome;
  const why = end.status === 'completed' ? NO_VERDICT : end.status;
  return {
    errored: verdict === null,
    reason: verdict ? 'ok' : [why, reason].filter(Boolean).join(': '),
    ...axesOf(verdict),
    metrics: {
      status_bucket: statusBucketOf(outcome),
      num_turns: sumOrNull(rounds, (run) => run.end?.measures?.steps) ?? 0,
      files_changed: end.measures?.filesChanged ?? 0,
      wall_time_seconds: sumOrNull(rounds, (run) => run.end?.wallSeconds) ?? 0,
      tokens: Math.round(tokens ?? 0),
    },
  };
}

/** The paired report's header fields, and the ended cells of each task and arm in order of seed. */
export function pairedResults(
  sweep: Sweep,
  scoring: string,
  isSelected: TaskFilter,
  { plan, importedFacts, lastRunAt }: AbBenchHeader,
) {
  const cells = sweep.cells.values().filter(({ task }) => isSelected(task));
  const outcomes = groupBy(cellOutcomesOf(cells, scoring), ({ task }) => task);
  const arms = [...sweep.arms];
  const isImported = [...sweep.runs.values()].every(({ start }) => start.source);
  const agent =
    plan?.arms.find((arm) => arm.agent)?.agent ?? [...sweep.runs.values()][0]?.start.agent;
  return {
    stamp:
      (isImported && text(importedFacts.stamp)) ||
      `${lastRunAt.slice(0, 19).replaceAll(':', '-')}Z`,
    model: agent?.model ?? text(importedFacts.model),
    host: agent?.kind ?? text(importedFacts.host),
    seeds: cells.reduce((most, { seed }) => Math.max(most, seed + 1), 0),
    arms,
    records: [...groupBy(cells, ({ task }) => task).keys()].map((task) => {
      const byArm = groupBy(outcomes.get(task) ?? [], ({ arm }) => arm);
      return {
        task,
        arms: new Map(
          arms.map((arm) => [arm, (byArm.get(arm) ?? []).sort((a, b) => a.seed - b.seed)]),
        ),
      };
    }),
  };
}

/**
 * Imports a swe-arena staircase, which has a row for each candidate. Each candidate becomes an arm.
 */
import * as z from 'zod/mini';
import { count, maybeAmount, maybeText, name } from '../../../ledgers/events/fields.js';
import { sha256 } from '../../../ledgers/events/line.js';
import { classifyFailure } from '../../../projections/agents/failure.js';
import { countOf, getOrSet, groupBy, unique } from '../../../projections/base/collections.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { IMPORTED_STAIRCASE } from '../../../projections/evolve/staircase.js';
import { sum } from '../../../projections/statistics/summary.js';
import { recordOf } from '../../record/result.js';
import { problemAt } from '../../system/input/input-file.js';
import type { ImportedRun, Importer } from '../base/importer.js';
import { mismatchWarnings } from '../base/totals.js';
import { anyLeadingLineFits, parseLines } from '../base/lines.js';
import { withRetries } from './retries.js';

export const STAIRCASE_SCHEMA = 'swe-arena.staircase.v1';

const cellSchema = z.object({
  iid: name,
  rep: count,
  error: maybeText,
  resolved: z.nullable(z.boolean()),
  patch_lines: maybeAmount,
  wall_s: maybeAmount,
  recoveredTokens: maybeAmount,
  costUsd: maybeAmount,
});

const rowSchema = z.object({
  schema: z.literal(STAIRCASE_SCHEMA),
  runId: name,
  candidate: name,
  parent: name,
  verdict: name,
  resolvedCount: z.number(),
  parentResolvedCount: z.number(),
  wallS: z.number(),
  costRatio: z.nullable(z.number()),
  costGuardRatio: z.number(),
  coverageComplete: z.boolean(),
  changeSpaceViolations: z.array(z.unknown()),
  perInstance: z.array(cellSchema),
  activation: z.nullish(z.object({ fired: z.nullish(z.boolean()) })),
  split: z.nullish(z.object({ publicInstances: z.array(name), privateInstances: z.array(name) })),
});

type Row = z.infer<typeof rowSchema>;
type Cell = z.infer<typeof cellSchema>;

function armOf({ candidate }: Row): string {
  return /^(?:sha256:)?([0-9a-f]{12})[0-9a-f]*$/.exec(candidate)?.[1] ?? candidate;
}

const resolvedOf = ({ error, resolved }: Cell) => (error ? null : resolved);

function runOf(row: Row, cell: Cell, line: number, arm: string): ImportedRun {
  const { iid: task, rep: seed, wall_s: wallSeconds } = cell;
  const pass = resolvedOf(cell);
  const { status, reason } =
    pass === null
      ? classifyFailure(cell.error?.trim() ? cell.error : 'the judge was inconclusive')
      : ({ status: 'completed', reason: null } as const);
  // Use `recoveredTokens`, because `spentTokens` leaves out subagents. swe-arena's loop writes 0
  // for an unknown amount.
  const [usd, tokens] = [cell.costUsd, cell.recoveredTokens].map((amount) =>
    amount === 0 ? null : amount,
  );
  const tags = [
    ...(row.split?.publicInstances.includes(task) ? ['public'] : []),
    ...(row.split?.privateInstances.includes(task) ? ['private'] : []),
  ];
  // On resume, swe-arena writes cached cells again under a new runId and reruns failed cells, so
  // only a failed cell's id includes the runId.
  const facts = [row.candidate, task, seed, pass ?? row.runId, wallSeconds, cell.patch_lines];
  return {
    ...recordOf({ task, arm, seed, pass, status, reason, usd, tokens, wallSeconds, tags }),
    id: `staircase/${sha256(JSON.stringify(facts)).slice(0, 32)}`,
    line,
  };
}

function verdictByRule(row: Row): string {
  if (row.changeSpaceViolations.length > 0) return 'rejected-out-of-space';
  if (row.activation?.fired === false) return 'quarantined-inactive';
  if (!row.coverageComplete) return 'rejected-incomplete';
  if (row.resolvedCount <= row.parentResolvedCount) return 'rejected-no-gain';
  return (row.costRatio ?? Infinity) > row.costGuardRatio ? 'rejected-cost' : 'accepted';
}

function rowWarnings(row: Row, reps: number): string[] {
  if (row.verdict === 'rejected-prefilter') return [];
  const instances = [...groupBy(row.perInstance, ({ iid }) => iid).values()];
  const countWhereAllReps = (predicate: (resolved: boolean | null) => boolean) =>
    countOf(instances, (cells) => cells.length === reps && cells.map(resolvedOf).every(predicate));
  const uncovered = instances.length - countWhereAllReps((resolved) => resolved !== null);
  const expectedVerdict = verdictByRule(row);
  return [
    ...mismatchWarnings([
      ['resolvedCount', row.resolvedCount, countWhereAllReps(Boolean)],
      ['wallS', row.wallS, sum(row.perInstance.map(({ wall_s }) => wall_s ?? 0)), 1],
    ]),
    ...(row.coverageComplete && uncovered > 0
      ? [`it states complete coverage, but ${plural(uncovered, 'instance')} lacked a verdict`]
      : []),
    ...(expectedVerdict === row.verdict
      ? []
      : [`it states ${row.verdict}, but its figures give ${expectedVerdict}`]),
  ];
}

export const tangleStaircase: Importer = {
  kind: IMPORTED_STAIRCASE,
  acceptedOptions: [],
  detect: (file) => anyLeadingLineFits(file, ({ schema }) => schema === STAIRCASE_SCHEMA),

  read(file, options) {
    const warnings: string[] = [];
    const rows = parseLines(file, rowSchema, warnings);
    const measured = rows.map(({ value }) => value).filter((row) => row.perInstance.length > 0);
    const arms = unique(measured.map(armOf));
    if (options.arm !== undefined && arms.length > 1) {
      const problem = `--arm names one arm, but it has ${formatList(arms)}`;
      throw problemAt(file, undefined, problem, 'Use --rename-arm OLD=NEW.');
    }
    // No row states the number of repetitions.
    const reps = new Map(
      [...groupBy(measured, ({ runId }) => runId)].map(([runId, rowsOfRun]) => [
        runId,
        unique(rowsOfRun.flatMap(({ perInstance }) => perInstance.map(({ rep }) => rep))).length,
      ]),
    );
    const runs = new Map<string | undefined, ImportedRun>();
    for (const { line, value: row } of rows) {
      for (const cell of row.perInstance) {
        const run = runOf(row, cell, line, options.arm ?? armOf(row));
        getOrSet(runs, run.id, () => run);
      }
      const found = rowWarnings(row, reps.get(row.runId) ?? 1);
      warnings.push(...found.map((each) => `line ${line}: ${each}`));
    }
    if (arms.length > 1 && !arms.includes('baseline')) {
      warnings.push(
        "it does not hold the baseline's cells, so a report compares the candidates with each other",
      );
    }
    const verdicts = [...groupBy(rows, ({ value }) => value.verdict)];
    return {
      runs: withRetries([...runs.values()]),
      kept: rows.map(({ value }) => ({ ...value, arm: options.arm ?? armOf(value) })),
      reading: `recorded verdicts: ${formatList(verdicts.map(([verdict, each]) => `${each.length} ${verdict}`))}`,
      warnings,
    };
  },
};

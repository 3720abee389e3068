/**
 * Exports a swe-arena staircase. `costRatio` follows replay's definition: the candidate's cost
 * relative to its parent's, in the measure that `costMeasure` names.
 */
import { badInput } from '../../../ledgers/errors.js';
import { ORIGINAL_SCORING, isType } from '../../../ledgers/events/events.js';
import { countOf } from '../../../projections/base/collections.js';
import { plural } from '../../../projections/base/format.js';
import {
  IMPORTED_STAIRCASE,
  importedRowKey,
  isMeasuredStep,
} from '../../../projections/evolve/staircase.js';
import { isComplete, type CellResult, type Tally } from '../../../projections/evolve/tally.js';
import {
  rejectionOf,
  staircaseOf,
  type Staircase,
  type StaircaseStep,
} from '../../../projections/evolve/verdicts.js';
import { round, sum } from '../../../projections/statistics/summary.js';
import { BASELINE, commitOf, type Loop } from '../../../projections/sweep/loop-state.js';
import { reasonUnscored } from '../../../projections/sweep/sweep.js';
import { jsonLine } from '../../system/json-lines.js';
import type { Exporter, ExportSource } from '../base/exporter.js';
import { STAIRCASE_SCHEMA } from './import-staircase.js';

const secondsOf = ({ cells }: Tally) => round(sum(cells.map(({ time }) => time ?? 0)));

function cellOf({ task, seed, run, pass, usd, tokens, time }: CellResult, scoring: string) {
  return {
    iid: task,
    rep: seed,
    ...(pass === null && { error: (run && reasonUnscored(run, scoring)) ?? 'no verdict' }),
    resolved: pass,
    verify_pass: null,
    patch_lines: run?.end?.measures?.linesChanged ?? null,
    wall_s: time,
    spentTokens: tokens,
    recoveredTokens: tokens,
    judgeAttempts: null,
    costUsd: usd,
  };
}

function splitOf({ plan }: Loop, { resolved }: Tally) {
  const countResolvedIn = (tasks: string[]) => countOf(resolved, (task) => tasks.includes(task));
  return {
    publicInstances: plan.public,
    privateInstances: plan.private,
    publicResolvedCount: countResolvedIn(plan.public),
    privateResolvedCount: countResolvedIn(plan.private),
  };
}

function rowOf(
  { sweep: { loop }, scoring, entries }: ExportSource,
  staircase: Staircase,
  step: StaircaseStep,
) {
  const { candidate, own, parent, cost, verdict } = step;
  const { proposal, activation } = candidate ?? {};
  const openedAt = entries[0]?.ts ?? '';
  const killed = candidate && rejectionOf(candidate);
  const nameOf = (arm: string) =>
    arm === staircase.baseline.arm ? BASELINE : loop ? commitOf(loop, arm) : arm;
  const isPromoted = loop?.generations.some((each) => each.parent === own.arm);
  return {
    schema: STAIRCASE_SCHEMA,
    round: 1,
    generation: candidate?.generation.generation ?? 1,
    runId: `r1-${(Date.parse(openedAt) || 0).toString(36)}`,
    at: candidate?.at ?? openedAt,
    candidate:
      verdict === 'rejected-prefilter'
        ? `prefilter-kill:${proposal?.blobs.diff.slice(0, 12) ?? ''}`
        : nameOf(own.arm),
    candidateCommit: proposal?.commit ?? null,
    parent: nameOf(parent.arm),
    label: own.arm,
    rationale: proposal?.predicate?.description,
    changedFiles: proposal?.files ?? [],
    changeSpaceViolations: proposal?.violations ?? [],
    perInstance: isMeasuredStep(step) ? own.cells.map((cell) => cellOf(cell, scoring)) : [],
    resolvedCount: own.resolved.length,
    parentResolvedCount: parent.resolved.length,
    coverageComplete: isComplete(own),
    wallS: secondsOf(own),
    baselineWallS: secondsOf(staircase.baseline),
    costMeasure: cost.of,
    costRatio: cost.ratio,
    costGuardRatio: cost.limit ?? Number.MAX_SAFE_INTEGER,
    internallyPromoted: own === staircase.incumbent || (isPromoted ?? false),
    verdict,
    killReason: killed && `${killed.stage}: ${killed.reason}`,
    holdout: 'operator-approval-required',
    diffPath: null,
    diffSha256: proposal?.blobs.diff ?? null,
    armProvenance: null,
    split: loop ? splitOf(loop, own) : undefined,
    activation: activation && {
      present: true,
      description: proposal?.predicate?.description,
      fired: activation.fired,
      evidence: activation.evidence,
      warnings: activation.warnings,
    },
  };
}

function rowsOf(ledger: ExportSource): object[] {
  const imported = ledger.entries.flatMap((entry) =>
    isType(entry, 'import.kept') && entry.data.kind === IMPORTED_STAIRCASE
      ? [entry.data.facts]
      : [],
  );
  if (imported.length > 0 && !ledger.sweep.loop) {
    if (ledger.scoring !== ORIGINAL_SCORING) {
      ledger.warn(`imported rows keep their own verdicts, not those of ${ledger.scoring}`);
    }
    return [...new Map(imported.map(({ arm, ...row }) => [importedRowKey(row), row])).values()];
  }
  const staircase = staircaseOf(ledger.sweep, ledger.scoring);
  const decided = staircase.steps.filter(({ verdict }) => verdict !== 'undecided');
  const undecidedCount = staircase.steps.length - decided.length;
  if (undecidedCount > 0) {
    ledger.warn(
      `${plural(undecidedCount, 'candidate is', 'candidates are')} undecided, and left out`,
    );
  }
  return decided.map((step) => rowOf(ledger, staircase, step));
}

export const staircase: Exporter = {
  kind: IMPORTED_STAIRCASE,
  opening: /^\{"schema":"swe-arena\.[^\n]*"diffPath":null,"diffSha256":[^,]*,"armProvenance":null/,
  importedOpening: /^\{[^\n]*"schema":"swe-arena\.staircase\./,
  keeps: ['ledger.opened', 'import.kept'],
  *file(ledger) {
    if (ledger.isFiltered) {
      throw badInput('--where does not apply to a staircase', 'Its verdicts rest on every task.');
    }
    for (const row of rowsOf(ledger)) yield jsonLine(row);
  },
};

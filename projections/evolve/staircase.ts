/**
 * A row for each candidate, with its verdict. These verdicts only select candidates. Evidence of a
 * gain comes from the holdout.
 */
import { badInput } from '../../ledgers/errors.js';
import { isType } from '../../ledgers/events/events.js';
import { amount, fields, list, text, type Fields } from '../agents/fields.js';
import { countOf } from '../base/collections.js';
import { defineProjection } from '../base/projection.js';
import { requireProposals } from '../sweep/copies.js';
import { emptySweep, foldIntoSweep, SWEEP_EVENTS } from '../sweep/fold-sweep.js';
import { sweepUnderScoring } from '../sweep/scoring-view.js';
import type { ScoringOptions } from '../sweep/selection.js';
import type { Sweep } from '../sweep/sweep.js';
import { certificationsOf, type Certification } from './certification.js';
import { pairedFigures, type PairedFigures } from './paired.js';
import { costRatio, isComplete } from './tally.js';
import { staircaseOf, type StaircaseStep } from './verdicts.js';

export const IMPORTED_STAIRCASE = 'tangle-staircase';

export interface StaircaseOptions extends ScoringOptions {
  /** Outside the improvement loop, the arm to treat as the parent of every other arm. */
  baseline?: string;
}

export interface StaircaseRow {
  candidate: string;
  /** Null outside the improvement loop, as are the other fields that only a loop records. */
  generation: number | null;
  seat: string | null;
  parent: string;
  commit: string | null;
  description: string | null;
  verdict: string;
  reason: string;
  /** The verdict rests on the tasks used for selection, and not on the holdout. */
  basis: 'selection';
  /** Whether this is the best accepted candidate so far. */
  winner: boolean;
  /**
   * The number of tasks, and how many were resolved. `resolved` is null until the candidate has
   * been measured.
   */
  tasks: number | null;
  resolved: number | null;
  parentResolved: number | null;
  baselineResolved: number | null;
  publicResolved: number | null;
  privateResolved: number | null;
  coverageComplete: boolean;
  /**
   * `ratio` is the candidate's cost relative to its parent. `toBaseline` is its cost relative to
   * the baseline, which shows the cumulative effect of all steps.
   */
  cost: { of: string; ratio: number | null; limit: number | null; toBaseline: number | null };
  changedFiles: string[];
  violations: string[];
  activation: { fired: boolean | null; evidence: string[]; warnings: string[] } | null;
  /**
   * The comparison with the parent. It is corrected for the number of candidates, but not for
   * selection bias.
   */
  comparison: PairedFigures | null;
  /** The candidate's latest certification on the holdout. */
  holdout: Certification | null;
}

export function isMeasuredStep({ own, candidate }: StaircaseStep): boolean {
  return own.open.length === 0 && candidate?.screened?.killed === undefined;
}

export function staircaseRows(
  sweep: Sweep,
  scoring: string,
  requestedBaseline?: string,
): StaircaseRow[] {
  const { steps, baseline, incumbent, extent } = staircaseOf(sweep, scoring, requestedBaseline);
  const compared = steps.filter((step) => isMeasuredStep(step) && step.parent.open.length === 0);
  const figures = pairedFigures(
    sweep,
    compared.map(({ own, parent }) => [own, parent]),
    scoring,
  );
  const certifications = certificationsOf(sweep, scoring);
  const { plan } = sweep.loop ?? {};
  return steps.map((step) => {
    const { candidate, own, parent, cost, verdict, reason } = step;
    const { proposal, activation } = candidate ?? {};
    const resolvedAmong = (tasks?: readonly string[]) =>
      tasks && isMeasuredStep(step) ? countOf(own.resolved, (task) => tasks.includes(task)) : null;
    return {
      candidate: own.arm,
      generation: candidate?.generation.generation ?? null,
      seat: candidate?.seat ?? null,
      parent: parent.arm,
      commit: proposal?.commit ?? null,
      description: proposal?.predicate?.description ?? null,
      verdict,
      reason,
      basis: 'selection',
      winner: own === incumbent,
      tasks: extent.tasks.length,
      resolved: isMeasuredStep(step) ? own.resolved.length : null,
      parentResolved: isComplete(parent) ? parent.resolved.length : null,
      baselineResolved: isComplete(baseline) ? baseline.resolved.length : null,
      publicResolved: resolvedAmong(plan?.public),
      privateResolved: resolvedAmong(plan?.private),
      coverageComplete: isComplete(own),
      cost: { ...cost, toBaseline: isComplete(own) ? costRatio(own, baseline, cost.of) : null },
      changedFiles: proposal?.files ?? [],
      violations: proposal?.violations ?? [],
      activation: activation
        ? { fired: activation.fired, evidence: activation.evidence, warnings: activation.warnings }
        : null,
      comparison: figures[compared.indexOf(step)] ?? null,
      holdout: certifications.findLast((each) => each.candidate === own.arm) ?? null,
    };
  });
}

/**
 * An imported staircase file lacks the parents' cells, so its rows cannot be recomputed and are
 * shown as recorded.
 */
function importedRow(row: Fields): StaircaseRow {
  const [split, activation] = [fields(row.split), fields(row.activation)];
  const texts = (value: unknown) => list(value).flatMap((each) => text(each) ?? []);
  const cells = list(row.perInstance).map(fields);
  return {
    candidate: text(row.arm) ?? '',
    generation: amount(row.generation),
    seat: null,
    parent: text(row.parent)?.replace(/^(?:sha256:)?([0-9a-f]{12})[0-9a-f]*$/, '$1') ?? '',
    commit: text(row.candidateCommit),
    description: text(row.rationale) ?? text(row.label),
    verdict: text(row.verdict) ?? 'undecided',
    reason: text(row.killReason) ?? 'as it was recorded',
    basis: 'selection',
    winner: false,
    tasks: new Set(cells.map(({ iid }) => iid)).size || null,
    resolved: cells.length > 0 ? amount(row.resolvedCount) : null,
    parentResolved: amount(row.parentResolvedCount),
    baselineResolved: null,
    publicResolved: amount(split.publicResolvedCount),
    privateResolved: amount(split.privateResolvedCount),
    coverageComplete: row.coverageComplete === true,
    cost: {
      of: text(row.costMeasure) ?? 'time',
      ratio: amount(row.costRatio),
      limit: amount(row.costGuardRatio),
      toBaseline: null,
    },
    changedFiles: texts(row.changedFiles),
    violations: texts(row.changeSpaceViolations),
    activation:
      typeof activation.fired === 'boolean'
        ? {
            fired: activation.fired,
            evidence: texts(activation.evidence),
            warnings: texts(activation.warnings),
          }
        : null,
    comparison: null,
    holdout: null,
  };
}

/**
 * Tangle's loop writes a candidate's row again when it is resumed. This key identifies such
 * repeats.
 */
export function importedRowKey({ round, generation, candidate }: Fields): string {
  return JSON.stringify([round, generation, candidate]);
}

export function staircase(options: StaircaseOptions = {}) {
  return defineProjection({
    reads: [...SWEEP_EVENTS, 'import.kept'],
    init: () => ({ whole: emptySweep(), imported: new Map<string, Fields>() }),
    fold(state, entry) {
      foldIntoSweep(state.whole, entry);
      if (isType(entry, 'import.kept') && entry.data.kind === IMPORTED_STAIRCASE) {
        state.imported.set(importedRowKey(entry.data.facts), entry.data.facts);
      }
      return state;
    },
    result({ whole, imported }): StaircaseRow[] {
      const { sweep, scoring } = sweepUnderScoring(whole, options);
      requireProposals(sweep);
      if (sweep.loop && options.baseline !== undefined) {
        throw badInput(
          "--baseline does not apply to a loop's staircase",
          'Each candidate has its parent.',
        );
      }
      const useImportedRows = imported.size > 0 && !sweep.loop && options.baseline === undefined;
      return useImportedRows
        ? [...imported.values()].map(importedRow)
        : staircaseRows(sweep, scoring, options.baseline);
    },
  });
}

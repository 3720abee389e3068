/** Whether arms are compared on passes or on scores, when nobody has said. */
import { fastFlatMap } from '../base/collections.js';
import { cellVerdictOf } from '../sweep/correction-rounds.js';
import { scoreOf, type Sweep } from '../sweep/sweep.js';
import type { OutcomeName } from './types.js';

export function defaultOutcome(sweep: Sweep, scoring: string): OutcomeName {
  const { outcome } = sweep.plan;
  if (outcome === 'pass' || outcome === 'score') return outcome;
  const graded = fastFlatMap(sweep.cells.values(), ({ run }) => {
    const verdict = cellVerdictOf(run, scoring);
    return verdict ? [{ verdict, isImported: Boolean(run?.start.source) }] : [];
  });
  const partial = graded.filter(({ verdict }) => scoreOf(verdict) !== Number(verdict.pass));
  if (partial.length === 0) return 'pass';
  if (partial.every(({ verdict }) => verdict.scoreOnly)) return 'score';
  // Older imports do not record that their source had no pass. It shows in most scores being
  // partial, and none of those passing.
  const looksScoreOnly =
    partial.length > graded.length / 2 &&
    partial.every(
      ({ verdict, isImported }) => isImported && !verdict.pass && verdict.scoreOnly === undefined,
    );
  return looksScoreOnly ? 'score' : 'pass';
}

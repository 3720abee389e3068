/** Whether arms are compared on passes or on scores, when nobody has said. */
import { cellVerdictOf } from '../sweep/correction-rounds.js';
import { scoreOf, type Sweep } from '../sweep/sweep.js';
import type { OutcomeName } from './types.js';

export function defaultOutcome(sweep: Sweep, scoring: string): OutcomeName {
  const { outcome } = sweep.plan;
  if (outcome === 'pass' || outcome === 'score') return outcome;
  let [graded, partial, scoreOnly, unmarked] = [0, 0, 0, 0];
  for (const { run } of sweep.cells.values()) {
    const verdict = cellVerdictOf(run, scoring);
    if (verdict) graded++;
    if (!verdict || scoreOf(verdict) === Number(verdict.pass)) continue;
    partial++;
    if (verdict.scoreOnly) scoreOnly++;
    if (run?.start.source && !verdict.pass && verdict.scoreOnly === undefined) unmarked++;
  }
  if (partial === 0) return 'pass';
  // Older imports do not record that their source had no pass. It shows in most scores being
  // partial, and none of those passing.
  const looksScoreOnly = partial > graded / 2 && unmarked === partial;
  return scoreOnly === partial || looksScoreOnly ? 'score' : 'pass';
}

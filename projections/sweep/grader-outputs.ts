import type { GraderOutput } from '../../ledgers/events/run-fields.js';
import type { Run } from './sweep.js';

/** What a run's graders printed for its verdict, or else in their last try to reach one. */
export function graderOutputsOf(run: Run, scoring: string): GraderOutput[] {
  const verdict = run.verdicts.get(scoring);
  return (verdict ? verdict.graderOutputs : run.noVerdictOutputs?.get(scoring)) ?? [];
}

/** The state that the parts of the improvement loop's runner share. */
import type { DecisionInput } from '../../projections/evolve/decide.js';
import type { LoopJob } from '../../projections/evolve/jobs.js';
import type { Loop } from '../../projections/sweep/loop-state.js';
import type { LoopFile } from '../config/loop-file.js';
import type { Runner } from '../runner/attempt/run-spec.js';
import type { Checkouts } from './checkouts.js';

export interface LoopRunner extends Runner {
  file: LoopFile;
  checkouts: Checkouts;
  /** The opening of every proposer's prompt. */
  briefing: string;
  /** Returns the current inputs to a scheduling decision. */
  decisionInput: () => DecisionInput;
  /** The jobs under way, by key. */
  busy: Map<string, LoopJob>;
}

export function loopOf({ context }: Pick<Runner, 'context'>): Loop {
  const { loop } = context.ledger.state.sweep;
  if (!loop) throw new Error('no loop has been planned');
  return loop;
}

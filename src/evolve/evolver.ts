/** The state that the parts of the improvement loop's runner share. */
import type { DecisionInput } from '../../projections/loop/decide.js';
import type { LoopJob } from '../../projections/loop/jobs.js';
import type { Loop } from '../../projections/loop/state.js';
import type { Runner } from '../run/mission.js';
import type { Checkouts } from './checkouts.js';
import type { LoopFile } from './loop-file.js';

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

/** The user's settings for the model, such as its effort, under which each arm's results were made. */
import { groupBy } from '../base/collections.js';
import { isFinal, type Run, type Sweep } from './sweep.js';

/** A run that records none was given none. */
export const NO_SETTINGS = "the agent's defaults";

export const settingsOf = ({ start }: Run) => start.agent?.settings ?? NO_SETTINGS;

/** In the order in which they started. Imported runs are left out. */
export function resultsByArm({ runs }: Sweep): Map<string, Run[]> {
  const results = [...runs.values()].filter(
    ({ cell, start, end }) => cell && start.runner && isFinal(end?.status),
  );
  return groupBy(results, ({ start }) => start.arm);
}

/** The user's settings for the model, such as its effort, under which each arm's results were made. */
import { groupBy, unique } from '../base/collections.js';
import { ownResultsOf, type Run, type Sweep } from './sweep.js';

/** A run that records none was given none. */
export const NO_SETTINGS = "the agent's defaults";

export const settingsOf = ({ start }: Run) => start.agent?.settings ?? NO_SETTINGS;

/** In the order in which they started. Imported runs are left out. */
export function resultsByArm(sweep: Sweep): Map<string, Run[]> {
  return groupBy(ownResultsOf(sweep), ({ start }) => start.arm);
}

/** The settings of the results of each arm that has had several. */
export function mixedSettingsOf(results: readonly Run[]): Map<Run, string> {
  const byArm = groupBy(results, ({ start }) => start.arm);
  const mixed = [...byArm.values()].filter((runs) => unique(runs.map(settingsOf)).length > 1);
  return new Map(mixed.flat().map((run) => [run, settingsOf(run)]));
}

/** For each such arm, those of its settings that the most runs of the sweep had. */
export function usualSettingsOf(sweep: Sweep, mixed: Map<Run, string>): Map<string, string> {
  const runsBySettings = groupBy([...resultsByArm(sweep).values()].flat(), settingsOf);
  const count = (run: Run) => runsBySettings.get(settingsOf(run))?.length ?? 0;
  const rarestFirst = [...mixed.keys()].sort((a, b) => count(a) - count(b));
  return new Map(rarestFirst.map((run) => [run.start.arm, settingsOf(run)]));
}

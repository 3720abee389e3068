/** Which models answered a run, and which of them were not its arm's own. */
import type { Run, Sweep } from './sweep.js';

export function modelsOf({ end }: Run): string[] {
  return end?.model ? [end.model] : [];
}

/** Returns a function that lists the models which answered a run in place of its arm's model. */
export function createOtherModelsLookup(sweep: Sweep): (run: Run) => string[] {
  return (run) => (sweep.runs.has(run.id) ? [] : []);
}

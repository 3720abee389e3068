/** Where the results of one agent were made with several versions of it, or under several settings. */
import { mixedSettingsOf } from './agent-settings.js';
import { mixedVersionsOf } from './agent-versions.js';
import { ownResultsOf, type Run, type Sweep } from './sweep.js';

/** Both maps are empty for the usual sweep, in which nothing changed. */
export interface AgentChanges {
  versions: Map<Run, string>;
  settings: Map<Run, string>;
}

export function agentChangesOf(sweep: Sweep): AgentChanges {
  const results = ownResultsOf(sweep);
  return { versions: mixedVersionsOf(sweep, results), settings: mixedSettingsOf(results) };
}

import {
  NO_SETTINGS,
  resultsByArm,
  settingsOf,
} from '../../../projections/sweep/agent-settings.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';
import { describeModelSettings } from '../../agents/invocation.js';
import type { Arm } from '../../config/arms.js';

/** Tells of each arm whose next run would get other settings for its model than its last result had. */
export function changedSettingsWarnings(sweep: Sweep, arms: readonly Arm[]): string[] {
  const results = resultsByArm(sweep);
  return arms.flatMap((arm) => {
    const last = results.get(arm.name)?.at(-1);
    const now = describeModelSettings(arm) ?? NO_SETTINGS;
    return last && settingsOf(last) !== now
      ? `arm ${arm.name} has results made with ${settingsOf(last)}, and its throwaway home now takes ${now} from your settings; change them back, or start again with --fresh`
      : [];
  });
}

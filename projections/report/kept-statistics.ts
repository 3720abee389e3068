/**
 * Keeps statistics from one report of a sweep to the next, as a live view makes them. When a cell
 * settles, only the statistics that use that cell are worked out again.
 *
 * A value is reused only if its inputs are found to be equal. The fold does not have to say what it
 * changed, so no kind of entry can leave a stale figure behind.
 */
import { getOrSet } from '../base/collections.js';
import type { Sweep } from '../sweep/sweep.js';
import { isSameOutcome, type ArmOutcomes } from './outcomes.js';

interface Inputs {
  outcomes: readonly ArmOutcomes[];
  /** All else that the value depends on. It is compared as JSON. */
  settings: unknown;
}

function areSameOutcomes(before: ArmOutcomes | undefined, now: ArmOutcomes): boolean {
  if (before?.size !== now.size) return false;
  // The anytime-valid test depends on the order of the tasks too.
  const earlier = before.values();
  for (const seeds of now.values()) {
    const { value: old = [] } = earlier.next();
    if (old.length !== seeds.length) return false;
    if (!seeds.every((outcome, at) => old[at] && isSameOutcome(old[at], outcome))) return false;
  }
  return true;
}

export class KeptStatistics {
  private static readonly bySweep = new WeakMap<Sweep, KeptStatistics>();
  private readonly kept = new Map<string, Inputs & { value: unknown }>();

  static of(sweep: Sweep): KeptStatistics {
    return getOrSet(KeptStatistics.bySweep, sweep, () => new KeptStatistics());
  }

  /** The last value of this name if it had the same inputs, or else a new one. Do not change it. */
  get<Value>(name: readonly string[], inputs: Inputs, compute: () => Value): Value {
    const [key, settings] = [JSON.stringify(name), JSON.stringify(inputs.settings)];
    const { outcomes } = inputs;
    const last = this.kept.get(key);
    const isCurrent =
      last?.settings === settings &&
      last.outcomes.length === outcomes.length &&
      outcomes.every((now, at) => areSameOutcomes(last.outcomes[at], now));
    const value = isCurrent ? (last.value as Value) : compute();
    this.kept.set(key, { outcomes, settings, value });
    return value;
  }
}

/** What a sweep can detect and afford, in words. */
import { formatInteger, formatUsd, plural } from '../../../projections/base/format.js';
import { formatUnsignedPoints } from '../../../projections/report/stopping-decision.js';
import { BUDGET_UNITS } from '../../../projections/schedule/budget-usage.js';
import { cellsToRun } from '../../../projections/schedule/queue.js';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import {
  budgetShortfall,
  sizeSweep,
  type Affordable,
  type Power,
  type Size,
} from '../../../projections/schedule/sizing.js';
import { leftOutWarnings } from '../../../projections/schedule/stopping-warnings.js';

const describeDetectable = (difference: number | null) =>
  difference === null
    ? 'cannot reliably detect any difference'
    : `can detect a difference of about ${formatUnsignedPoints(difference)} points`;

function describePower({ tasks, seeds, detectableDifference, measuredTasks }: Power): string {
  const often = detectableDifference === null ? '' : ', 80% of the time';
  const basis =
    measuredTasks > 0
      ? `That is judged from the results of ${plural(measuredTasks, 'task')}.`
      : 'That assumes typical noise. Run a few tasks with --pilot 3 to measure the noise and the cost.';
  return `With ${plural(tasks, 'task')} and ${plural(seeds, 'seed')}, the sweep ${describeDetectable(detectableDifference)}${often}. ${basis}`;
}

function describeNeed({ detect, tasksNeeded, usdNeeded, tasks }: Power): string | null {
  if (detect === null || tasksNeeded === null) return null;
  const more =
    tasksNeeded > tasks
      ? `${formatInteger(tasksNeeded - tasks)} more than it has`
      : 'so it has enough';
  const cost = usdNeeded ? ` Running those costs about ${formatUsd(usdNeeded)} from here.` : '';
  return `To detect ${formatUnsignedPoints(detect)} points it needs about ${plural(tasksNeeded, 'task')}, ${more}.${cost}`;
}

function describeBudgetLeft({ unit, left, basis }: Pick<Affordable, 'unit' | 'left' | 'basis'>) {
  const rate =
    basis === 'cap' ? 'if every run costs all of budget.usdPerRun' : 'at the rate so far';
  return `${rate}, the ${BUDGET_UNITS[unit].show(left)} left in the budget pays for`;
}

function describeAffordable(affordable: Affordable, { tasks, seeds, comparisons }: Power): string {
  const start = `${describeBudgetLeft(affordable).replace(/^./, (first) => first.toUpperCase())} ${plural(affordable.runs, 'run')}`;
  const hasAllSeeds = affordable.seeds === seeds;
  const size = hasAllSeeds
    ? `${plural(affordable.tasks, 'task')} in all`
    : `${plural(affordable.seeds, 'seed')} of ${affordable.tasks >= tasks ? 'the ' : ''}${plural(affordable.tasks, 'task')}`;
  if (hasAllSeeds && affordable.tasks >= tasks) {
    return `${start}. That is enough for this sweep, or for one of up to ${plural(affordable.tasks, 'task')}.`;
  }
  const power =
    comparisons > 0 ? `, which ${describeDetectable(affordable.detectableDifference)}` : '';
  return `${start}: only ${size}${power}.`;
}

export function describeSize({ power, affordable }: Size): string[] {
  return [
    power.comparisons > 0 ? describePower(power) : null,
    describeNeed(power),
    power.usd ? `Finishing the whole sweep costs about ${formatUsd(power.usd)}.` : null,
    affordable && describeAffordable(affordable, power),
  ].filter((sentence) => sentence !== null);
}

/** Reasons to think again before paying for the runs that are left. */
export function sizeWarnings(state: SchedulerState): string[] {
  if (cellsToRun(state).length === 0) return [];
  const { tasks, minimumTasks, comparisons } = sizeSweep(state).power;
  const warnings = leftOutWarnings(state);
  if (comparisons > 0 && tasks < minimumTasks) {
    const family = comparisons > 1 ? ` for ${comparisons} comparisons` : '';
    warnings.push(
      `with ${plural(tasks, 'graded task')}, no difference can ever be significant, however many seeds are run; that takes at least ${minimumTasks} tasks${family}`,
    );
  }
  const shortfall = budgetShortfall(state);
  if (shortfall) {
    const isCertain = shortfall.basis === 'runs';
    const remedy =
      isCertain || state.sweep.plan.design?.pilot ? '' : ', or learn the real cost with --pilot 3';
    warnings.push(
      `the budget ${isCertain ? 'cannot' : 'may not'} finish this sweep: ${describeBudgetLeft(shortfall)} ${formatInteger(shortfall.runs)} of ${plural(shortfall.of, 'run')}; raise budget.${shortfall.unit}${remedy}`,
    );
  }
  return warnings;
}

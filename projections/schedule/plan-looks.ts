/** Chooses the looks that a plan records, before the results that they will test. */
import { LOOKS_FEATURE, type NewEvent } from '../../ledgers/events/events.js';
import { furtherLooks, newLookRule } from '../statistics/look-levels.js';
import { ALPHA, tasksNeeded } from '../statistics/paired.js';
import { sum } from '../statistics/summary.js';
import { applyAmendments } from '../sweep/apply-amendments.js';
import { completeSeedsOf, plannedSeedsOf, type LookRule } from '../sweep/looks.js';
import { tasksAfterPilot } from '../sweep/settled-prefix.js';
import { needsRun, type Sweep } from '../sweep/sweep.js';
import { cellsInOrder } from './run-order.js';
import type { Plan } from './scheduler-state.js';

const hasBegun = ({ cells }: Sweep) => cells.values().some(({ run }) => run !== null);
const taskCountOf = (plan: Plan) => plan.design?.pilot?.of ?? plan.tasks.length;

/** The first rule of a sweep, or undefined if the sweep must go on without one. */
function firstRule(sweep: Sweep, plan: Plan): LookRule | undefined {
  // An earlier version began to stop this sweep early, by a rule that spends all 5% on its own.
  if (hasBegun(sweep) && sweep.couldStopEarly) return undefined;
  const isNew = !hasBegun(sweep) || tasksAfterPilot(sweep) > 0;
  if (isNew) return newLookRule(taskCountOf(plan), plan.seeds, 1);
  const hasWork = [...cellsInOrder(plan)].some((cell) => needsRun(sweep.cells.get(cell)?.run));
  // A sweep that is under way keeps its order, so all its seeds run task by task.
  return hasWork ? newLookRule(taskCountOf(plan), plan.seeds, plan.seeds) : undefined;
}

/** The most seeds that any two arms have completed, and so that any report could have tested. */
function seedsLookedAt(recorded: Sweep): number {
  const counts = [recorded, applyAmendments(recorded)].map((sweep) => {
    const seeds = [...sweep.arms].map((arm) => completeSeedsOf(sweep, arm, sweep.scoring));
    return seeds.sort((a, b) => b - a)[1] ?? 0;
  });
  return Math.max(...counts);
}

/** More tasks or seeds call for new looks, which get only the level that no look has used yet. */
function extendedRule(sweep: Sweep, plan: Plan, rule: LookRule): LookRule {
  const addsTasks = plan.arms.some(
    ({ name: arm }) =>
      sweep.arms.has(arm) &&
      plan.tasks.some(({ id: task }) => !sweep.cells.has({ task, arm, seed: 0 })),
  );
  if (!addsTasks && plan.seeds <= plannedSeedsOf(rule)) return rule;

  const firstSeeds = Math.min(plan.seeds, rule.afterSeeds[0]?.seeds ?? 1);
  const couldNameWinner = hasBegun(sweep) && sweep.order.size >= tasksNeeded(ALPHA);
  if (!couldNameWinner) return newLookRule(taskCountOf(plan), plan.seeds, firstSeeds);

  const lookedAt = seedsLookedAt(sweep);
  const taken = rule.afterSeeds.filter(({ seeds }) => seeds <= lookedAt);
  if (taken.length === 0 && plan.seeds === plannedSeedsOf(rule)) return rule;
  const unspent = rule.reserve + sum(rule.afterSeeds.slice(taken.length).map(({ level }) => level));
  // The looks that were taken still stand, unless they lack the new tasks.
  const kept = addsTasks ? [] : taken;
  const next = Math.max(firstSeeds, (kept.at(-1)?.seeds ?? 0) + 1);
  const { afterSeeds, reserve } = furtherLooks(unspent, next, plan.seeds);
  return { eachTask: rule.eachTask, afterSeeds: [...kept, ...afterSeeds], reserve };
}

/** Once a sweep has a rule, every later plan has one, whether or not its runner stops early. */
export function lookRuleFor(sweep: Sweep, plan: Plan, stopsEarly: boolean): LookRule | undefined {
  if (sweep.looks) return extendedRule(sweep, plan, sweep.looks);
  return stopsEarly ? firstRule(sweep, plan) : undefined;
}

/** An older version would test a sweep with looks at the full 5%, so it must refuse the ledger. */
export function requirementsOfPlan(sweep: Sweep, plan: Plan): NewEvent<'ledger.requires'>[] {
  return plan.looks && !sweep.looks
    ? [{ type: 'ledger.requires', run: null, data: { feature: LOOKS_FEATURE } }]
    : [];
}

// What the scheduler asks of its summaries, worked out the plain way: by a pass over every cell or run.
import { mean, minBy, sum, uniq } from 'es-toolkit';
import { givenVerdictOf } from '../../projections/sweep/amendments.js';
import { runUnderScoring } from '../../projections/sweep/scoring-view.js';
import { isFinal, isOwnCharge, needsRun } from '../../projections/sweep/sweep.js';

export function plainQueue(
  { queue, sweep, retriesUsed, runner, retiredArms, gradedTasks },
  active,
) {
  const { scoring } = sweep;
  const open = queue.filter((cell) => !givenVerdictOf(sweep, cell));
  const left = open.filter(({ run }) => needsRun(run, scoring));
  const due = left.filter(
    (cell) =>
      !retiredArms.includes(cell.arm) &&
      !active.cells.has(cell) &&
      (retriesUsed.get(cell) ?? 0) <= runner.data.retries,
  );
  const ungraded = open
    .filter(({ task, run }) => run && gradedTasks.has(task) && !run.verdicts.has(scoring))
    .map(({ run }) => run)
    .filter((run) => runUnderScoring(run, scoring).end?.status === 'completed' && !run.abandoned);
  return {
    left: left.length,
    dueArms: uniq(due.map(({ arm }) => arm)),
    first: due[0],
    leastFailed: minBy(due, ({ failures }) => failures),
    ungraded: ungraded.length,
    toGrade: ungraded.find(
      (run) =>
        !active.gradings.has(run) &&
        !run.ungradableIn?.has(scoring) &&
        (retriesUsed.get(run) ?? 0) <= runner.data.grading.retries,
    ),
  };
}

export function plainBudgetUsage({ sweep, plan }, unit) {
  const runs = [...sweep.runs.values()];
  const own = runs.flatMap((run) =>
    [...run.charges.values()]
      .filter((charge) => run.cell && isOwnCharge(run, charge))
      .map((charge) => ({ run, charge, arm: run.start.arm, billed: unit.billed(charge) })),
  );
  const final = own.filter(({ run }) => isFinal(run.end?.status));
  const dearest = (some) => {
    const amounts = some.map(({ billed }) => billed).filter((billed) => billed !== null);
    return amounts.length > 0 ? Math.max(...amounts) : null;
  };
  const perRun = unit.key === 'usd' ? plan.budget?.usdPerRun : null;
  const expected = new Map(
    [...sweep.arms].map((arm) => [
      arm,
      perRun ?? dearest(final.filter((each) => each.arm === arm)) ?? dearest(final),
    ]),
  );
  const all = [...sweep.otherCharges.values(), ...runs.flatMap((run) => [...run.charges.values()])];
  const amounts = all.map((charge) =>
    Math.max(unit.billed(charge) ?? 0, unit.isKnown(charge) ? 0 : (unit.reserved(charge) ?? 0)),
  );
  const shortfalls = own
    .filter(({ charge }) => !unit.isKnown(charge) && typeof unit.reserved(charge) !== 'number')
    .map(({ arm, billed }) => Math.max(0, (expected.get(arm) ?? 0) - (billed ?? 0)));
  return {
    committed: sum(amounts) + sum(shortfalls),
    expected: [...expected.values()],
    armsWithoutUsage: uniq(final.filter(({ billed }) => billed === null).map(({ arm }) => arm)),
  };
}

/** The agents' own time for these cells, one at a time. */
export function plainSeconds({ sweep }, cells) {
  const timed = [...sweep.cells.values()].filter(
    ({ run }) => isFinal(run?.end?.status) && run.end.wallSeconds !== undefined,
  );
  if (timed.length === 0) return cells.length > 0 ? null : 0;
  const meanOf = (some) => mean(some.map(({ run }) => run.end.wallSeconds));
  const secondsOf = (arm) => {
    const own = timed.filter((cell) => cell.arm === arm);
    return meanOf(own.length > 0 ? own : timed);
  };
  const seconds = new Map([...sweep.arms].map((arm) => [arm, secondsOf(arm)]));
  return sum(cells.map(({ arm }) => seconds.get(arm)));
}

/** A sweep as its amendments leave it. */
import type { EventData } from '../../ledgers/events/events.js';
import { SmallMap } from '../base/small-map.js';
import { amendmentsOf, exclusionOf, givesVerdict, isSameChange } from './amendments.js';
import { copySweep } from './copy-sweep.js';
import { graderOutputsOf } from './grader-outputs.js';
import type { Amendment, Run, Sweep } from './sweep.js';

/** A decision to stop early says nothing of results that were amended after it. */
function decisionOf({ decided, amendments, amendmentsWhenDecided }: Sweep): Sweep['decided'] {
  const isUnchanged =
    amendments.length === amendmentsWhenDecided.length &&
    amendmentsWhenDecided.every((then, index) => {
      const now = amendments[index];
      return now && isSameChange(then, now);
    });
  return isUnchanged ? decided : null;
}

/** Replaces the run's verdict in every scoring, and makes it the run that counts for its cell. */
function giveVerdict(sweep: Sweep, run: Run, amendment: Amendment): void {
  const pass = amendment.action === 'pass';
  const verdictIn = (scoring: string): EventData<'verdict'> => ({
    pass,
    score: Number(pass),
    checks: [
      { name: 'amended', pass, reason: amendment.reason },
      ...(run.verdicts.get(scoring)?.checks ?? []),
    ],
    ...(graderOutputsOf(run, scoring).length > 0 && {
      graderOutputs: graderOutputsOf(run, scoring),
    }),
  });
  run.verdicts = SmallMap.from([...sweep.scorings].map((scoring) => [scoring, verdictIn(scoring)]));
  run.givenVerdict = amendment;
  run.correction = undefined;
  if (run.cell) run.cell.run = run;
}

/**
 * Returns a copy without the excluded tasks, arms and cells, and with the verdicts that were given.
 * An excluded run stays, so that its spend counts, but like a preflight it fills no cell.
 */
export function applyAmendments(recorded: Sweep): Sweep {
  const decided = decisionOf(recorded);
  if (recorded.amendments.length === 0) {
    return decided === recorded.decided ? recorded : { ...recorded, decided };
  }
  const verdicts = amendmentsOf(recorded).filter(givesVerdict);
  const tasksWithVerdicts = new Set(
    verdicts.map(({ target }) => recorded.runs.get(target)?.start.task),
  );
  const sweep = copySweep(recorded, {
    mayChange: (place) =>
      tasksWithVerdicts.has(place.task) || exclusionOf(recorded, place) !== undefined,
  });
  for (const amendment of verdicts) {
    const run = sweep.runs.get(amendment.target);
    if (run) giveVerdict(sweep, run, amendment);
  }
  for (const run of sweep.runs.values()) {
    const exclusion = run.cell && exclusionOf(sweep, run.cell);
    if (exclusion) Object.assign(run, { cell: null, exclusion });
  }
  sweep.cells.remove((cell) => exclusionOf(sweep, cell) !== undefined);

  const isKept = (arm: string) => !exclusionOf(sweep, { arm });
  const { baseline, comparisons } = sweep.plan;
  const keptComparisons = comparisons?.filter((pair) => pair.every(isKept));
  return {
    ...sweep,
    decided,
    plan: {
      ...sweep.plan,
      baseline: baseline && !isKept(baseline) ? undefined : baseline,
      // With no planned comparison left, the default ones apply.
      comparisons: comparisons?.length && !keptComparisons?.length ? null : keptComparisons,
    },
    arms: new Set([...sweep.arms].filter(isKept)),
    order: new Set([...sweep.order].filter((task) => !exclusionOf(sweep, { task }))),
  };
}

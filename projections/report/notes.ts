/** The report's notes: caveats that a reader needs in order to interpret the statistics. */
import { countOf } from '../base/collections.js';
import {
  formatInteger,
  formatPoints,
  formatPValue,
  listSimilarNames,
  plural,
} from '../base/format.js';
import { ALPHA, tasksNeeded } from '../statistics/paired.js';
import { cellVerdictOf } from '../sweep/correction-rounds.js';
import { isFinal, verdictOf, type Run, type Sweep } from '../sweep/sweep.js';
import { significantDirection, type TestedComparison } from './significance.js';
import { sourceNotes } from './source-notes.js';
import type { Comparison, Note, UnscoredMode } from './types.js';

type Notes = Generator<Note>;

export function loopNote(isSelection: boolean): Note {
  return isSelection
    ? {
        code: 'selected',
        message:
          'These arms were proposed and selected on these very tasks, so this is no evidence of a gain. See --project staircase, and use `replay certify`.',
      }
    : {
        code: 'holdout',
        message:
          "These are a loop's holdout tasks. For those that selected its candidates, use --project staircase or --where '!holdout'.",
      };
}

export function* sweepNotes(sweep: Sweep, runs: Run[], scoring: string): Notes {
  if (sweep.extendedAfterResults && !sweep.loop) {
    yield {
      code: 'extended',
      message:
        'The sweep was extended after results were in. If those results prompted it, ' +
        'p overstates the evidence.',
    };
  }
  const replaced = countOf(
    runs,
    (run) =>
      run.cell !== null &&
      run.cell.run !== run &&
      !run.correction &&
      verdictOf(run, scoring) !== null,
  );
  if (replaced > 0) {
    yield {
      code: 'replaced',
      message:
        `A later attempt at the same cell replaced ${plural(replaced, 'scored run')}. ` +
        'Repetitions count only if each has its own seed.',
    };
  }
  for (const arm of [...sweep.arms].filter((each) => sweep.armsWithRounds.has(each))) {
    const rounds = countOf(
      runs,
      ({ start, follows, end }) =>
        start.arm === arm && follows !== undefined && isFinal(end?.status),
    );
    const cutShort = countOf(
      runs,
      (run) =>
        run.start.arm === arm &&
        run.cell?.run === run &&
        cellVerdictOf(run, scoring)?.pass === false &&
        [...run.verdicts.values()].some((verdict) => verdict.rounds === 'passed'),
    );
    yield {
      code: 'steered',
      message:
        (rounds === 0
          ? `The grader may steer ${arm}, but no run of it has been corrected.`
          : `The grader steered ${arm}: after a failed verdict it was told so and tried again, ${plural(rounds, 'time')} in all. ` +
            'Its pass rate is no independent test, and its cost includes every round.') +
        (cutShort > 0
          ? ` In ${plural(cutShort, 'cell')} that this scoring fails, rounds ended because another had passed it.`
          : ''),
    };
  }
  const countOutsideAccess = (how: 'reads' | 'writes') =>
    countOf(runs, ({ end }) => Boolean(end?.outside?.[how].length));
  if (countOutsideAccess('reads') + countOutsideAccess('writes') > 0) {
    yield {
      code: 'outside',
      message: `Outside the workspace, ${plural(countOutsideAccess('reads'), 'run')} tried to read and ${formatInteger(countOutsideAccess('writes'))} to write. \`replay show\` lists the paths.`,
    };
  }
  const carriedOver = countOf(runs, (run) => verdictOf(run, scoring)?.from !== undefined);
  if (carriedOver > 0) {
    yield {
      code: 'carried-over',
      message: `This scoring has ${plural(carriedOver, 'verdict')} from an earlier one, for want of graders or of stored evidence.`,
    };
  }
  yield* sourceNotes(runs, scoring);
  for (const names of listSimilarNames(sweep.arms)) {
    yield { code: 'similar-arms', message: `${names} are counted as different arms.` };
  }
  if (sweep.strayEntries > 0) {
    yield {
      code: 'strays',
      message: `Ignored: ${plural(sweep.strayEntries, 'entry', 'entries')} about a run with no run.started.`,
    };
  }
}

export function* comparisonNotes(
  { chosen, strict, strictest, armPair }: TestedComparison,
  figures: Comparison,
  alternative: { unscored: UnscoredMode; tested: TestedComparison | undefined },
  family: number,
): Notes {
  const note = (code: string, text: string): Note => ({
    code,
    message: `${armPair.arm} against ${armPair.baseline}: ${text}`,
  });
  const { conclusion, interval, tasks } = figures;
  if (alternative.tested && alternative.tested.conclusion !== conclusion) {
    yield note(
      'denominator',
      `with --unscored ${alternative.unscored} the conclusion would be ` +
        `"${alternative.tested.conclusion}", not "${conclusion}".`,
    );
  }
  const { baselineOutcomes, armOutcomes } = armPair;
  const [[armTask], [baselineTask]] = [armOutcomes.keys(), baselineOutcomes.keys()];
  const shared = countOf(armOutcomes.keys(), (task) => baselineOutcomes.has(task));
  if (armTask && baselineTask && shared === 0) {
    yield note(
      'unpaired',
      `they share no task name (one has "${armTask}", the other "${baselineTask}").`,
    );
  }
  if (tasks === 0) return;

  const unpaired = baselineOutcomes.size + armOutcomes.size - 2 * shared;
  if (unpaired > 0) {
    yield note(
      'unpaired',
      `the comparison leaves out ${plural(unpaired, 'task')} that only one of them ran.`,
    );
  }

  const unscoredSettled = (armPair.anytime?.settled ?? 0) - tasks;
  if (unscoredSettled > 0) {
    yield note(
      'settled-unscored',
      `one arm or both have no verdict on ${plural(unscoredSettled, 'settled task')}, which the figures leave out.`,
    );
  }

  const uneven = countOf(chosen.pairs, ({ arm, baseline }) => arm.length !== baseline.length);
  if (uneven > 0 && !armPair.anytime) {
    yield note(
      'uneven-seeds',
      `on ${plural(uneven, 'task')} one arm has more scored seeds; p uses the same number from each.`,
    );
  }
  if (conclusion !== 'inconclusive') return;

  const needed = tasksNeeded(ALPHA / family);
  if (significantDirection(chosen) !== 0) {
    const [which, { difference, pAdjusted }] =
      significantDirection(strict) === significantDirection(chosen)
        ? ['unscored cells', strictest]
        : ['runs that timed out or were capped', strict];
    yield note(
      'limits',
      `the difference does not hold once ${which} count as failures (${formatPoints(difference ?? 0)} points, adjusted p = ${formatPValue(pAdjusted ?? 1)}).`,
    );
    return;
  }
  if (armPair.anytime) return;
  if (chosen.differing < needed) {
    yield note(
      'too-few-tasks',
      `too few tasks differ for any result to be significant (${formatInteger(chosen.differing)} of ` +
        `${formatInteger(tasks)}; it takes at least ${needed}).`,
    );
  }
  if (interval && (interval[0] > 0 || interval[1] < 0)) {
    const why =
      (chosen.p ?? 1) < ALPHA && family > 1
        ? `is not corrected for making ${family} comparisons`
        : uneven > 0
          ? 'uses every seed, and is an approximation'
          : 'is an approximation, which is too narrow when few tasks differ';
    yield note('interval-and-p', `the interval excludes zero but ${why}. The test decides.`);
  }
}

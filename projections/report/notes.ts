/** The report's notes: caveats that a reader needs in order to interpret the statistics. */
import { countOf, groupBy, unique } from '../base/collections.js';
import { formatInteger, formatList, listSimilarNames, plural } from '../base/format.js';
import { cellVerdictOf } from '../sweep/correction-rounds.js';
import { describeRepair } from '../sweep/repairs.js';
import { isFinal, verdictOf, type Run, type Sweep } from '../sweep/sweep.js';
import { sourceNotes } from './source-notes.js';
import type { Note } from './types.js';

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

function* deniedToolNotes(runs: readonly Run[]): Notes {
  const deniedIn = ({ end }: Run) => Object.keys(end?.measures?.denied ?? {});
  const affected = runs.filter((run) => run.cell && run.end?.measures?.denied);
  for (const [arm, armRuns] of groupBy(affected, ({ start }) => start.arm)) {
    const tools = formatList(unique(armRuns.flatMap(deniedIn)), 5);
    const total = countOf(runs, ({ cell, start }) => cell !== null && start.arm === arm);
    yield {
      code: 'denied-tools',
      message:
        `${arm} was denied ${tools} in ${formatInteger(armRuns.length)} of ${plural(total, 'run')}, and is scored without those calls. ` +
        "`replay show` marks them. If the arm needs them, allow them in the agent's permissions.",
    };
  }
}

export function* sweepNotes(sweep: Sweep, runs: Run[], scoring: string): Notes {
  for (const repair of sweep.repairs) yield { code: 'repaired', message: describeRepair(repair) };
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
  const withOutside = runs.filter(({ end }) => end?.outside);
  const countOutsideAccess = (how: 'reads' | 'writes') =>
    countOf(withOutside, ({ end }) => Boolean(end?.outside?.[how].length));
  if (countOutsideAccess('reads') + countOutsideAccess('writes') > 0) {
    yield {
      code: 'outside',
      message: `Outside the workspace, ${plural(countOutsideAccess('reads'), 'run')} tried to read and ${formatInteger(countOutsideAccess('writes'))} to write. \`replay show\` lists the paths.`,
    };
  }
  yield* deniedToolNotes(runs);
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

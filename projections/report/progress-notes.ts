/**
 * Notes that say that a sweep is unfinished or was stopped early, and how that affects its
 * statistics.
 */
import { formatInteger, formatList, plural } from '../base/format.js';
import { isEarlyStop, type LookRule } from '../sweep/looks.js';
import {
  describeGeneration,
  hasEnded,
  type LiveProgress,
  type Status,
} from '../sweep/sweep-status.js';
import type { Sweep } from '../sweep/sweep.js';
import type { ArmPair } from './significance.js';
import { describeDecision, type StoppingDecision } from './stopping-decision.js';
import type { Note } from './types.js';

function anytimeNote(armPairs: readonly ArmPair[]): Note {
  const [leastSettled] = armPairs
    .flatMap(({ anytime }) => anytime ?? [])
    .sort((a, b) => a.settled - b.settled);
  const isCommon = armPairs.every(
    ({ anytime }) => !anytime || anytime.settled === leastSettled?.settled,
  );
  const scope = leastSettled
    ? ` Comparisons use the first ${formatInteger(leastSettled.settled)}${isCommon ? '' : ' or more'} of ${plural(leastSettled.of, 'task')} in the recorded random order` +
      (leastSettled.waitingFor === null ? '.' : `; the next waits for ${leastSettled.waitingFor}.`)
    : '';
  const level = armPairs.find(({ anytime }) => anytime)?.look?.level ?? 0.05;
  const shared =
    armPairs.length > 1
      ? ` Their intervals hold together, each at ${level}/${armPairs.length}.`
      : '';
  const ordinary = armPairs.some(({ anytime, look }) => !anytime && !look)
    ? ' Comparisons with imported results are the exception, and use the ordinary test.'
    : '';
  return {
    code: 'anytime',
    message: `Tests and intervals are anytime-valid: they hold however often you look, and are wider for it. An arm's own rate counts every scored cell, and its interval only settled tasks.${scope}${shared}${ordinary}`,
  };
}

function decidedNote(
  decided: StoppingDecision,
  stopped: Sweep['stopped'],
  progressText: string,
): Note {
  const saving = /That saved .*/.exec(stopped?.detail ?? '')?.[0];
  const hasWinner = decided.comparisons.some(
    ({ outcome }) => outcome === 'better' || outcome === 'worse',
  );
  const when = isEarlyStop(stopped?.reason) ? `, with ${progressText},` : '';
  const { retired } = decided;
  const what = retired
    ? `${formatList(retired)} ${retired.length > 1 ? 'were' : 'was'} retired early`
    : `The sweep was stopped early${when}`;
  return {
    code: 'decided',
    message:
      `${what} since by scoring ${decided.scoring} ${describeDecision(decided)}.` +
      (saving ? ` ${saving}.` : '') +
      (hasWinner
        ? ' A difference that stops a sweep tends to be overstated, so go by its interval.'
        : ''),
  };
}

function looksNote({ eachTask, afterSeeds }: LookRule, armPairs: readonly ArmPair[]): Note {
  const times = [
    ...(eachTask.stops ? ['after each task'] : []),
    ...(afterSeeds.length > 1 ? ['after each seed'] : []),
    'at its end',
  ];
  const last = afterSeeds.at(-1)?.level ?? 0;
  const seeds = armPairs.some(({ look }) => look && look.seeds < look.of)
    ? " A comparison uses only the seeds that both its arms completed, and an arm's own rate all its scored cells."
    : '';
  return {
    code: 'looks',
    message: `The sweep looks at its results ${formatList(times)}. Each difference's p and interval allow for all those looks, which together name a false winner at most 5% of the time; the last has ${last} of that 0.05.${seeds}`,
  };
}

/** Work that the count of cells does not show: a loop's later generations, and a rescore. */
export function* unfinishedWorkNotes(
  statuses: readonly Status[],
  shownScoring: string,
): Generator<Note> {
  for (const status of statuses.filter((each) => !hasEnded(each))) {
    if (status.work === 'loop') {
      yield {
        code: 'unfinished-loop',
        message: `The loop is unfinished, ${describeGeneration(status)}.`,
      };
    } else if (status.runs) {
      const { subject, runs } = status;
      const effect =
        subject === shownScoring
          ? 'These figures cover only those.'
          : `These figures are by scoring ${shownScoring}.`;
      yield {
        code: 'unfinished-rescore',
        message: `The rescore ${subject ?? ''} is unfinished, with ${formatInteger(runs.graded)} of ${plural(runs.total, 'run')} graded. ${effect}`,
      };
    }
  }
}

export function* progressNotes(
  { stopped, decided, looks, couldStopEarly }: Sweep,
  { planned, done, pending, inFlight, cutOff }: LiveProgress,
  {
    underWay,
    anytime,
    armPairs,
  }: { underWay: boolean; anytime: boolean; armPairs: readonly ArmPair[] },
): Generator<Note> {
  const progressText = `${formatInteger(done)} of ${plural(planned, 'cell')} done`;
  const hasLooks = armPairs.some(({ look }) => look);
  if (decided) yield decidedNote(decided, stopped, progressText);
  const hasStopped = decided && (!decided.retired || isEarlyStop(stopped?.reason));
  if (!hasStopped && done < planned) {
    const { reason = 'finished', detail } = stopped ?? {};
    const stop =
      reason === 'finished'
        ? ''
        : isEarlyStop(reason)
          ? ' It stopped early on other results. Resume to decide again.'
          : ` It stopped: ${reason}${detail ? ` (${detail})` : ''}.`;
    const method = !underWay
      ? ` Those left failed on every try, so it gets ${hasLooks ? 'its last look' : 'the ordinary test'} without them.`
      : anytime || hasLooks
        ? ''
        : ' Stopping once p looks good finds differences that are not there.';
    const open = [
      ...(inFlight > 0 || cutOff === 0 ? [`${formatInteger(inFlight)} in flight`] : []),
      ...(cutOff > 0 ? [`${formatInteger(cutOff)} cut off`] : []),
    ].join(', ');
    yield {
      code: 'unfinished',
      message:
        `The sweep is unfinished: ${progressText}, ` +
        `${formatInteger(pending)} still to run or run again, ${open}.${stop}${method}`,
    };
  }
  if (anytime) yield anytimeNote(armPairs);
  if (looks && hasLooks) yield looksNote(looks, armPairs);
  else if (couldStopEarly && !underWay) {
    yield {
      code: 'two-chances',
      message:
        'The sweep could have stopped early and did not, so it gets the ordinary test. ' +
        'Those are two chances to name a false winner, each of at most 5%.',
    };
  }
}

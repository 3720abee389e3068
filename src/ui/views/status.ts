/** The words for the state of the work in a ledger, on the terminal and on the page. */
import type { EventData } from '../../../ledgers/events/events.js';
import { formatInteger, plural } from '../../../projections/base/format.js';
import {
  describeGeneration,
  hasWorkLeft,
  type LiveProgress,
  type State,
  type Status,
} from '../../../projections/sweep/sweep-status.js';
import type { Block } from '../text/document.js';

const STOP_DESCRIPTIONS: Partial<Record<string, string>> = {
  decided: 'the answer was known',
  futility: 'for futility, which does not show that the arms are equal',
  quota: 'the provider refused',
  blocked: 'nothing that is left can run',
  budget: 'the budget allows no more',
  failures: 'some cells keep failing',
  guard: 'a guard tripped',
  premises: 'a task is not what its graders assume',
  signal: 'it was interrupted',
  failed: 'the runner could not go on',
};

const LABELS: Record<State, string> = {
  empty: 'Waiting',
  running: 'Running',
  killed: 'Killed',
  stopped: 'Stopped',
  unfinished: 'Unfinished',
  damaged: 'Damaged',
  finished: 'Finished',
  decided: 'Decided early',
  futility: 'Stopped for futility',
  pilot: 'Pilot',
  partial: 'Partly run',
  imported: 'Imported',
  appended: 'Appended',
  certified: 'Certified',
  'not-certified': 'Not certified',
};

const LABELS_BY_WORK: Partial<Record<Status['work'], Partial<Record<State, string>>>> = {
  certification: { running: 'Certifying' },
  rescore: { running: 'Rescoring', stopped: 'Rescore stopped', unfinished: 'Rescore unfinished' },
  import: { running: 'Importing', unfinished: 'Import unfinished' },
};

export function describeStop({ reason, detail }: EventData<'sweep.stopped'>): string {
  return [STOP_DESCRIPTIONS[reason] ?? reason, detail].filter(Boolean).join('; ');
}

export function statusLabel({ work, state, stop }: Status): string {
  if (state === 'stopped' && stop) {
    return stop.reason === 'signal' ? 'Interrupted' : `Stopped: ${stop.reason}`;
  }
  return LABELS_BY_WORK[work]?.[state] ?? LABELS[state];
}

/** How far a loop or a rescore has come, or null for other work. */
export function describePosition(status: Status): string | null {
  const { generation, runs } = status;
  if (runs) return `with ${formatInteger(runs.graded)} of ${plural(runs.total, 'run')} graded`;
  return generation && describeGeneration(status);
}

/** Such as "running, at generation 1 of 2". */
export function describeBriefly(status: Status): string {
  return [statusLabel(status).toLowerCase(), describePosition(status)].filter(Boolean).join(', ');
}

/** Such as "2 in flight" and "1 cut off". Counts of 0 are left out. */
export function describeOpenRuns({ inFlight, cutOff }: LiveProgress): string[] {
  return [
    ...(inFlight > 0 ? [`${formatInteger(inFlight)} in flight`] : []),
    ...(cutOff > 0 ? [`${formatInteger(cutOff)} cut off`] : []),
  ];
}

function describeWork({ work, subject }: Status, name: string | null): string {
  if (subject === null) return name ?? `The ${work}`;
  return work === 'rescore' ? `The rescore ${subject}` : `The ${work} of ${subject}`;
}

/** `name` is what to call a sweep or a loop, in place of "The sweep". */
export function statusSentence(status: Status, name: string | null = null): string {
  const { work, state, subject, stop, process } = status;
  const what = describeWork(status, name);
  const position = describePosition(status);
  const where = position ? `, ${position}` : '';
  const when = stop?.at ? ` at ${stop.at}` : '';
  const detail = stop?.detail ? ` ${stop.detail}.` : '';
  const pid = process && `pid ${process.pid} on ${process.host}`;
  switch (state) {
    case 'empty':
      return `${what} has no runs yet.`;
    case 'running':
      return `${what} is running${where}${pid ? `, as ${pid}` : ''}.`;
    case 'killed':
      return `${what} was killed${position ? ` ${position}` : ''}: its runner is gone and recorded no stop.`;
    case 'unfinished':
      if (work === 'import') {
        return `${what} is unfinished, so its results are left out. If it was cut off, repeat it.`;
      }
      return `${what} is unfinished${where}, and ${pid ? `its process, ${pid}, cannot be seen from here` : 'the ledger cannot tell whether it is still going'}.`;
    case 'damaged':
      return `${what} can be read only in part; how it ended lies beyond the damage.`;
    case 'stopped':
    case 'decided':
    case 'futility':
      return stop
        ? `${what} stopped early${when}${where}: ${describeStop(stop).replace(/\.?$/, '.')}`
        : `${what} was stopped part-way${where}.`;
    case 'finished':
      return `${what} finished${when}${where}.${detail}`;
    case 'pilot':
      return `${what} finished its pilot${when}. Without --pilot, the same command runs the rest.`;
    case 'partial':
      return `${what} finished the cells that were asked for${when}, and others are left to run.${detail}`;
    case 'imported':
      return `${name ?? 'The ledger'} holds imported results.`;
    case 'appended':
      return `${name ?? 'The ledger'} holds appended results, and no plan says whether more will follow.`;
    case 'certified':
    case 'not-certified':
      return `${subject ?? ''} is ${state === 'certified' ? '' : 'not '}certified against the baseline, by a trial that finished${when}.`;
  }
}

/**
 * What to say before `status.resume`, or in its place if there is none. Null if nothing is left.
 * `where` names the folder for the command, if it may not be the reader's own.
 */
export function resumeAdvice({ work, state, resume, process }: Status, where = ''): string | null {
  if (state !== 'killed' && state !== 'stopped' && state !== 'unfinished') return null;
  if (work === 'import' || (state === 'unfinished' && !resume && !process)) return null;
  const goal = work === 'rescore' ? 'finish it' : 'resume';
  const lead = state === 'unfinished' ? `If it has stopped, to ${goal}` : `To ${goal}`;
  return resume
    ? `${lead}${where && `, ${where}`}:`
    : `${lead}, repeat the command that started it.`;
}

export function withAdvice(message: string, status: Status): string {
  return [message, resumeAdvice(status), status.resume].filter(Boolean).join(' ');
}

/** A paragraph for a loop, or a certification, that has not ended. */
export function unfinishedLoop(statuses: readonly Status[]): Block[] {
  return statuses
    .filter((each) => (each.work === 'loop' || each.work === 'certification') && hasWorkLeft(each))
    .map((each) => ({ kind: 'paragraph', text: statusSentence(each) }));
}

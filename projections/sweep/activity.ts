/** The commands that have worked on a ledger, and whether each recorded its end. */
import type { Entry, EventData, EventType } from '../../ledgers/events/events.js';
import type { Sweep } from './sweep.js';

/** One start of `run`, `evolve`, `certify` or `rescore`. */
export interface Command {
  seq: number;
  process: EventData<'runner.started'>['process'];
  /** The command line that goes on with its work. */
  resume: string | null;
  startedIn: EventData<'runner.started'>['startedIn'];
}

export interface Runner extends Command {
  /** For `certify`, the index of its trial among the loop's holdouts. */
  trial: number | null;
  stop: Entry<'sweep.stopped'> | null;
}

export interface Activity {
  /** The latest runner of the sweep or loop, and of each trial. The newest is first. */
  runners: Runner[];
  /** The rescores that have started and not finished, by scoring. */
  unfinishedRescores: Map<string, Command>;
  /** The scoring that was started last. */
  lastRescore: string | null;
  /**
   * The only command that may still be alive. A ledger has one writer at a time, so an entry of
   * another command shows that the one before has gone.
   */
  writer: Command | null;
  /** The names of the imported files. */
  imports: Set<string>;
  plan: EventData<'sweep.planned'> | null;
  lastEntry: Pick<Entry, 'type' | 'run'> | null;
}

export function emptyActivity(): Activity {
  return {
    runners: [],
    unfinishedRescores: new Map(),
    lastRescore: null,
    writer: null,
    imports: new Set(),
    plan: null,
    lastEntry: null,
  };
}

/** A runner does not record its trial, but `certify` plans exactly that trial's cells. */
function plannedTrial({ loop, activity: { plan } }: Sweep): number | null {
  if (!loop || !plan) return null;
  const index = loop.holdouts.findLastIndex(
    ({ arm, tasks, seeds }) =>
      seeds === plan.seeds &&
      tasks.length === plan.tasks.length &&
      plan.tasks.every(({ id }) => tasks.includes(id)) &&
      plan.arms.some(({ name }) => name === arm),
  );
  return index < 0 ? null : index;
}

export function foldActivity(sweep: Sweep, entry: Entry<EventType>): void {
  const { activity } = sweep;
  const { seq, type } = entry;
  activity.lastEntry = entry;
  if (type === 'sweep.planned') activity.plan = entry.data;
  else if (type === 'runner.started') {
    const { process, resume = null, startedIn } = entry.data;
    const trial = plannedTrial(sweep);
    const runner = { seq, process, resume, startedIn, trial, stop: null };
    activity.runners = [runner, ...activity.runners.filter((each) => each.trial !== trial)];
    activity.writer = runner;
  } else if (type === 'sweep.stopped') {
    const [runner] = activity.runners;
    if (runner) runner.stop = entry;
    activity.writer = null;
  } else if (type === 'scoring.started') {
    const { scoring, worker, resume = null, startedIn } = entry.data;
    activity.writer = { seq, process: worker?.process, resume, startedIn };
    activity.unfinishedRescores.set(scoring, activity.writer);
    activity.lastRescore = scoring;
  } else if (type === 'scoring.finished') {
    activity.unfinishedRescores.delete(entry.data.scoring);
    activity.writer = null;
  } else if (type === 'import.started') {
    activity.imports.add(entry.data.name);
    activity.writer = null;
  } else if (type === 'sweep.amended') activity.writer = null;
}

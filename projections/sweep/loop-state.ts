/** What the entries of an improvement loop add to the state of its sweep. */
import type { Entry, EventData } from '../../ledgers/events/events.js';
import { getOrSet } from '../base/collections.js';
import type { Sweep } from './sweep.js';

export const BASELINE = 'baseline';
/** The tag of the tasks that a loop never sees. */
export const HOLDOUT = 'holdout';

/** The phases of the runs that fill no cell. */
export const PROPOSAL = 'proposal';
export const ANALYSIS = 'analysis';
export const SMOKE = 'smoke';
/** A run of the parent, which shows whether a candidate's failure was its own. */
export const CONTROL = 'control';

/** The rejection stage of a candidate that the user has given up with --withdraw. */
export const WITHDRAWN_STAGE = 'withdrawn';

/** The stage of a baseline's run that was taken from an earlier ledger. */
export const REUSED_STAGE = 'reused.baseline';

export const LOOP_EVENTS = [
  'loop.planned',
  'frontier.seeded',
  'generation.opened',
  'shot.checked',
  'activation.checked',
  'candidate.screened',
  'holdout.opened',
] as const;

export type LoopPlan = EventData<'loop.planned'>;
export type SeatPlan = LoopPlan['seats'][number];
export type CostGuard = LoopPlan['costGuard'];
export type Shot = EventData<'shot.checked'> & { run: string };
export type Proposal = NonNullable<Shot['proposal']>;
export type Problem = Shot['problems'][number];
export type Activation = EventData<'activation.checked'>;

export interface Generation extends EventData<'generation.opened'> {
  /** By seat. */
  shots: Map<string, Shot[]>;
}

export interface Candidate {
  arm: string;
  generation: Generation;
  seat: string;
  /** The position of the candidate's seat among its generation's seats. */
  index: number;
  /** The seat's last shot. `at` is when that shot was checked. */
  shot: Shot;
  at: string;
  proposal: Proposal;
  /**
   * The predicate's results: `control` on the runs of the baseline and the parent, and `activation`
   * on the candidate's own runs.
   */
  control?: Activation;
  activation?: Activation;
  screened?: EventData<'candidate.screened'>;
}

export interface Loop {
  plan: LoopPlan;
  seeded: Map<string, EventData<'frontier.seeded'>>;
  generations: Generation[];
  candidates: Map<string, Candidate>;
  holdouts: EventData<'holdout.opened'>[];
}

export const armOfSeat = (seat: string) => `seat:${seat}`;
/** The name prefix of an arm that a seat has asked to have evaluated. */
export const EVALUATION_ARM_PREFIX = 'trial-';
export const ANALYST = 'analyst';
/** The task id recorded for a seat's runs, which have no real task. */
export const taskOfGeneration = (generation: number) => `generation-${generation}`;

export function tasksOfLoop({ plan }: Loop): string[] {
  return [...plan.public, ...plan.private];
}

/** Whether `certify` has planned its tasks, which it does just after it opens a trial. */
export function hasHoldoutTasks({ loop, tasks }: Sweep): boolean {
  return loop?.holdouts.some((trial) => trial.tasks.some((task) => tasks.has(task))) ?? false;
}

/**
 * Sorted by generation and seat, so that the order does not depend on which seat finished first.
 */
export function candidatesOf({ candidates }: Loop, generation?: Generation): Candidate[] {
  return [...candidates.values()]
    .filter((each) => !generation || each.generation === generation)
    .sort((a, b) => a.generation.generation - b.generation.generation || a.index - b.index);
}

export function isMeasured({ screened }: Candidate): boolean {
  return screened !== undefined && !screened.killed;
}

export function commitOf(loop: Loop, arm: string): string {
  return loop.candidates.get(arm)?.proposal.commit ?? loop.plan.base.commit;
}

function foldShot(loop: Loop, { data, run, ts }: Entry<'shot.checked'>): void {
  const generation = loop.generations[data.generation - 1];
  if (!generation) return;
  const { seat, proposal, isLast } = data;
  const shot = { ...data, run: run ?? '' };
  getOrSet(generation.shots, seat, () => []).push(shot);
  if (!isLast || !proposal) return;
  const [arm, index] = [`g${data.generation}-${seat}`, generation.seats.indexOf(seat)];
  getOrSet(loop.candidates, arm, () => ({ arm, generation, seat, index, shot, at: ts, proposal }));
}

export function foldLoop(
  loop: Loop | null,
  entry: Entry<(typeof LOOP_EVENTS)[number]>,
): Loop | null {
  if (entry.type === 'loop.planned') {
    const empty = { seeded: new Map(), generations: [], candidates: new Map(), holdouts: [] };
    return { ...empty, ...loop, plan: entry.data };
  }
  if (!loop) return null;
  if (entry.type === 'frontier.seeded') loop.seeded.set(entry.data.name, entry.data);
  else if (entry.type === 'holdout.opened') loop.holdouts.push(entry.data);
  else if (entry.type === 'shot.checked') foldShot(loop, entry);
  else if (entry.type === 'generation.opened') {
    const isNext = entry.data.generation === loop.generations.length + 1;
    if (isNext) loop.generations.push({ ...entry.data, shots: new Map() });
  } else {
    const candidate = loop.candidates.get(entry.data.arm);
    if (!candidate) return loop;
    if (entry.type === 'candidate.screened') {
      if (!candidate.screened?.killed) candidate.screened = entry.data;
    } else if (entry.data.on.includes(candidate.arm)) candidate.activation ??= entry.data;
    else candidate.control ??= entry.data;
  }
  return loop;
}

/** Turns a request to amend a sweep into events, or refuses it. */
import { badInput } from '../../ledgers/errors.js';
import {
  AMENDMENTS_FEATURE,
  type EventData,
  type EventType,
  type NewEvent,
} from '../../ledgers/events/events.js';
import { unique } from '../base/collections.js';
import { formatList } from '../base/format.js';
import {
  amendmentsOf,
  describeAmendment,
  describeChange,
  exclusionOf,
  givesVerdict,
  isSameChange,
  type Change,
} from './amendments.js';
import { findRun } from './find-run.js';
import { cellName, phaseOf, type Amendment, type Sweep } from './sweep.js';

export interface AmendRequest {
  /** A run may be named in any way that `findRun` takes. */
  changes: Change[];
  reason: string;
  /** Withdraws the changes, or with none those of the last command that is still in force. */
  undo?: boolean;
}

const MAX_NAMED = 12;

function requireNoLoop({ loop }: Sweep): void {
  if (!loop) return;
  throw badInput(
    'the ledger of an improvement loop cannot be amended, since each generation was chosen on the results as they were',
    'Correct the loop file, and start again with --fresh, which deletes nothing.',
  );
}

/** The events of one amendment. A version that would skip it is made to refuse the ledger. */
export function amendmentEvents(
  sweep: Sweep,
  data: EventData<'sweep.amended'>,
): NewEvent<EventType>[] {
  requireNoLoop(sweep);
  const amended = { type: 'sweep.amended', run: null, data } as const;
  return sweep.amendments.length > 0
    ? [amended]
    : [{ type: 'ledger.requires', run: null, data: { feature: AMENDMENTS_FEATURE } }, amended];
}

/** After a pilot, these include the tasks and arms of the sweep file that are still to be planned. */
function namesOf({ cells, arms, plan: { design } }: Sweep) {
  return {
    tasks: unique([...cells.values().map(({ task }) => task), ...(design?.tasks ?? [])]),
    arms: unique([...arms, ...(design?.arms ?? [])]),
  };
}

function requireKnown(kind: string, name: string, known: string[]): void {
  if (known.includes(name)) return;
  throw badInput(
    `there is no ${kind} "${name}"`,
    `The ledger has ${formatList(known, MAX_NAMED)}.`,
  );
}

function requireCountedRun(sweep: Sweep, id: string): void {
  const { cell, start, end } = findRun(sweep, id);
  if (!cell || !sweep.cells.has(cell)) {
    throw badInput(
      `run ${id} fills no cell, since it ${cell ? 'was withdrawn from the plan' : `is a ${phaseOf(start)}`}`,
      'Name a run as task/arm/seed.',
    );
  }
  const name = cellName(cell);
  const counted = findRun(sweep, name);
  if (counted.id !== id) {
    throw badInput(
      `run ${id} does not count, since run ${counted.id} gives ${name} its result`,
      `To amend that result, name ${name}.`,
    );
  }
  if (!end) throw badInput(`run ${id} of ${name} has not ended`, 'Resume the sweep first.');
  const exclusion = exclusionOf(sweep, cell);
  if (exclusion) {
    throw badInput(
      `${name} does not count, since ${describeChange(exclusion)}`,
      'Leave that run out, or withdraw the exclusion with --undo.',
    );
  }
}

/** Returns the changes that are not in force yet. */
function changesToMake(sweep: Sweep, changes: Change[]): Change[] {
  const inForce = amendmentsOf(sweep);
  const added = changes.filter((change) => !inForce.some((old) => isSameChange(old, change)));
  const pending = added.map((each): Amendment => ({
    ...each,
    cell: null,
    reason: '',
    seq: 0,
    at: '',
  }));
  const excluding = pending.filter((each) => !givesVerdict(each));
  const after = { ...sweep, amendments: [...sweep.amendments, ...excluding] };
  const { tasks, arms } = namesOf(sweep);
  for (const { action, target } of added) {
    if (action === 'exclude-task') requireKnown('task', target, tasks);
    else if (action === 'exclude-arm') requireKnown('arm', target, arms);
    else requireCountedRun(after, target);
  }
  const twice = changes.find(
    ({ action, target }) =>
      action === 'pass' && changes.some((each) => isSameChange(each, { action: 'fail', target })),
  );
  if (twice) throw badInput(`run ${twice.target} is given both --pass and --fail`, 'Choose one.');
  const isNothingLeft =
    tasks.every((task) => exclusionOf(after, { task })) ||
    arms.every((arm) => exclusionOf(after, { arm }));
  if (added.length > 0 && isNothingLeft) {
    throw badInput('that would exclude every cell', 'Keep at least one task and one arm.');
  }
  return added;
}

function changesToUndo(sweep: Sweep, changes: Change[]): Change[] {
  const { amendments } = sweep;
  const last = amendments.at(-1);
  if (!last) throw badInput('there is no amendment to undo');
  const missing = changes.find((change) => !amendments.some((old) => isSameChange(old, change)));
  if (missing) {
    throw badInput(
      `no amendment says that ${describeChange(missing)}`,
      `In force: ${amendmentsOf(sweep).map(describeAmendment).join('; ')}.`,
    );
  }
  return changes.length > 0
    ? changes
    : amendments
        .filter(({ seq }) => seq === last.seq)
        .map(({ action, target }) => ({ action, target }));
}

/** Returns no events if all that is asked for is in force already, so a command can be repeated. */
export function decideAmendment(
  sweep: Sweep,
  { changes: named, reason, undo }: AmendRequest,
): NewEvent<EventType>[] {
  requireNoLoop(sweep);
  const resolved = named
    .map((each) =>
      givesVerdict(each) ? { ...each, target: findRun(sweep, each.target).id } : each,
    )
    .filter((each, index, all) => all.findIndex((other) => isSameChange(each, other)) === index);
  const changes = undo ? changesToUndo(sweep, resolved) : changesToMake(sweep, resolved);
  return changes.length > 0 ? amendmentEvents(sweep, { changes, reason, undo }) : [];
}

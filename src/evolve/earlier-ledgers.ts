/** Reuses a measured baseline and Pareto parents from earlier ledgers. */
import { randomBytes } from 'node:crypto';
import { checkBlob, copyBlob } from '../../ledgers/blobs.js';
import { ReplayError } from '../../ledgers/errors.js';
import type { NewEvent } from '../../ledgers/events/events.js';
import { encodeEvent } from '../../ledgers/writing/writer.js';
import { formatList } from '../../projections/base/format.js';
import { frontierOf } from '../../projections/evolve/frontier.js';
import { cellGridOf, isComplete, tallyOf } from '../../projections/evolve/tally.js';
import { staircaseOf } from '../../projections/evolve/verdicts.js';
import {
  schedulerProjection,
  type SchedulerState,
} from '../../projections/schedule/scheduler-state.js';
import { requireWholeLedger } from '../../projections/sweep/copies.js';
import { BASELINE, commitOf, REUSED_STAGE } from '../../projections/sweep/loop-state.js';
import { cellName, needsRun, verdictOf, type Run } from '../../projections/sweep/sweep.js';
import { replayUnchecked } from '../../replay/replay.js';
import type { At } from '../config/read.js';
import { closingEvents, copyRuns } from '../formats/ledger/copy.js';
import { readOtherLedger, type OtherLedger } from '../formats/ledger/read.js';
import type { Runner } from '../runner/attempt/run-spec.js';
import type { RunnerContext } from '../runner/context/context.js';
import type { RunnerLedger } from '../runner/context/runner-ledger.js';
import { getRequired, type Experiment } from '../runner/planning/experiment.js';
import { changedFields } from '../runner/planning/identity.js';
import type { TaskSplit } from './planning.js';
import { taskExposure, taskFingerprint } from './task-exposure.js';

const MAX_LISTED_DIFFERENCES = 6;

export interface EarlierLedger extends OtherLedger {
  identities: SchedulerState['identities'];
  refuse: (what: string, hint: string) => ReplayError;
}

/** The caller must close the result's `source`. */
export async function readEarlierLedger(
  { local }: Experiment,
  at: At,
  path: string,
): Promise<EarlierLedger> {
  const refuse = (what: string, hint?: string) => local.file.problem(at, what, hint);
  try {
    const ledgerPath = local.absolute(path);
    const { identities, sweep } = (
      await replayUnchecked(ledgerPath, { schedule: schedulerProjection })
    ).schedule;
    requireWholeLedger(sweep, path);
    return { ...(await readOtherLedger(ledgerPath)), identities, refuse };
  } catch (error) {
    throw error instanceof ReplayError && error.code !== 'damage'
      ? refuse(error.message, error.hint)
      : error;
  }
}

function changedTasks(
  { identities }: EarlierLedger,
  { tasks }: Experiment,
  ids: readonly string[],
): string[] {
  return ids.flatMap((id) => {
    const earlierIdentity = identities.tasks.get(id);
    const fields = earlierIdentity
      ? changedFields(earlierIdentity, getRequired(tasks, id).identity)
      : [];
    if (!earlierIdentity) return `it lacks task ${id}`;
    return fields.length > 0 ? `task ${id} differs in ${formatList(fields)}` : [];
  });
}

/**
 * Returns the earlier runs that can replace the baseline's, or throws with the differences. Any arm
 * qualifies whose identity equals the baseline's in every field.
 */
export function reusableBaselineRuns(
  earlier: EarlierLedger,
  { experiment, facts }: Omit<Runner, 'startingPoints'>,
): Run[] {
  const { sweep, scoring, identities, lost } = earlier;
  const { tasks, arms, settings } = experiment;
  const baselineIdentity = getRequired(arms, BASELINE).identity;
  const [nearest] = [...identities.arms]
    .map(([arm, identity]) => ({ arm, fields: changedFields(identity, baselineIdentity) }))
    .sort((a, b) => a.fields.length - b.fields.length);
  const { arm = BASELINE, fields = ['every field'] } = nearest ?? {};
  const tally = tallyOf(sweep, scoring, arm, cellGridOf([...tasks.keys()], settings.seeds));
  const runs = tally.cells.flatMap(({ run }) => run ?? []);
  const version = facts.get(BASELINE)?.version ?? null;
  const tasksWhere = (matches: (run: Run) => boolean) => [
    ...new Set(runs.filter(matches).map(({ start }) => start.task)),
  ];
  const regraded = tasksWhere((run) => {
    const verdict = verdictOf(run, scoring);
    return (
      verdict !== null && verdict.graders !== getRequired(tasks, run.start.task).grading.digest
    );
  });
  const gaps = [...tally.open, ...tally.lost].map((cell) => cellName({ ...cell, arm }));
  const differences = [
    ...(fields.length > 0 ? [`its nearest arm, ${arm}, differs in ${formatList(fields)}`] : []),
    ...changedTasks(earlier, experiment, [...tasks.keys()]),
    ...(regraded.length > 0 ? [`other graders scored ${formatList(regraded, 3)}`] : []),
    ...(runs.some(({ start }) => (start.agent?.version ?? null) !== version)
      ? ['another version of the agent ran it']
      : []),
    ...(runs.some(({ start }) => !start.runner) ? ['it has imported results'] : []),
    ...(isComplete(tally) ? [] : [`it has no result for ${formatList(gaps, 3)}`]),
    ...(runs.some(({ end }) => Object.values(end?.evidence ?? {}).some((blob) => lost.has(blob)))
      ? ['some of its blobs are lost']
      : []),
  ];
  if (differences.length === 0) return runs;
  throw earlier.refuse(
    ['is not this baseline', ...differences.slice(0, MAX_LISTED_DIFFERENCES)].join('\n  '),
    'Leave baselineFrom out, and the baseline is measured.',
  );
}

/**
 * Copies one run at a time, so that a kill leaves at most one orphan, which a resume copies again.
 * Returns the number of runs copied.
 */
export async function reuseBaseline(
  ledger: RunnerLedger,
  earlier: EarlierLedger,
  runs: readonly Run[],
): Promise<number> {
  const { sweep } = ledger.state;
  const source = { sha256: earlier.head, bytes: (await earlier.source.file.stat()).size };
  let copies = 0;
  for (const from of runs) {
    const cell = sweep.cells.get({ ...from.start, arm: BASELINE });
    const existingRun = cell?.run;
    if (
      existingRun &&
      !needsRun(existingRun) &&
      (existingRun.verdicts.size > 0 || from.verdicts.size === 0)
    ) {
      continue;
    }
    const run = randomBytes(6).toString('hex');
    const attempt = (existingRun?.attempt ?? 0) + 1;
    const data = {
      ...from.start,
      arm: BASELINE,
      attempt,
      stage: REUSED_STAGE,
      source: { ...source, id: from.id },
    };
    const started = { type: 'run.started', run, data } as const;
    const start = encodeEvent(started, ledger.redact);
    for await (const encoded of copyRuns(
      earlier,
      new Map([[from, { run, start, later: [] }]]),
      ledger.path,
      ledger.redact,
    )) {
      // Output is not awaited: the next awaited append syncs it too.
      if (encoded === start) await ledger.append(started);
      else ledger.appendOutput([encoded]).catch(() => undefined);
    }
    await ledger.append(...closingEvents(earlier, sweep, from, run));
    copies++;
  }
  return copies;
}

/**
 * Returns the events that add an earlier loop's frontier to this one, and copies the diffs. Only
 * tasks that are public here and identical in both loops count as resolved.
 */
export async function importParents(
  earlier: EarlierLedger,
  experiment: Experiment,
  split: TaskSplit,
  { ledger: { path: ledgerPath }, log }: RunnerContext,
) {
  const { sweep, scoring, head } = earlier;
  const { loop } = sweep;
  if (!loop) {
    throw earlier.refuse(
      'names a ledger that holds no loop',
      'Name one that `replay evolve` wrote.',
    );
  }
  const hidden = [
    ...split.private,
    ...experiment.local.file.config.tasks
      .map(({ id }) => id)
      .filter((id) => !experiment.tasks.has(id)),
  ];
  const history = taskExposure(loop, earlier.identities);
  const wasShown = (id: string) => {
    const task = experiment.tasks.get(id);
    return (
      loop.plan.public.includes(id) ||
      (task && history.shown.includes(taskFingerprint(task.identity)))
    );
  };
  const exposedTasks = hidden.filter(wasShown);
  if (exposedTasks.length > 0) {
    throw earlier.refuse(
      `names a loop whose proposers saw ${formatList(exposedTasks)}, which ${exposedTasks.length > 1 ? 'are' : 'is'} hidden here`,
      'Use its splitSeed and its number of public tasks, or leave it out.',
    );
  }
  const isShared = (task: string) =>
    split.public.includes(task) && changedTasks(earlier, experiment, [task]).length === 0;
  const frontier = frontierOf(loop, staircaseOf(sweep, scoring));
  if (frontier.length === 0) {
    log.warn(`${earlier.source.name} has no accepted candidate to seed the frontier with`);
  }
  const events: NewEvent<'frontier.seeded'>[] = [];
  for (const { name, resolved, diff } of frontier) {
    await checkBlob(earlier.ledger, diff);
    await copyBlob(earlier.ledger, ledgerPath, diff);
    const commit = loop.seeded.get(name)?.commit ?? commitOf(loop, name);
    const data = { head, commit, diff, resolved: resolved.filter(isShared), ...history };
    events.push({
      type: 'frontier.seeded',
      run: null,
      data: { ...data, name: `${name.split('@')[0] ?? ''}@${commit.slice(0, 10)}` },
    });
  }
  return events;
}

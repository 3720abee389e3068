/** Checks a sweep file's tasks as `replay run` does before it spends. No agent is needed. */
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileError } from '../../ledgers/errors.js';
import { redactValue } from '../../ledgers/events/redact.js';
import { plural } from '../../projections/base/format.js';
import { allCharges, usdOf } from '../../projections/sweep/spend.js';
import { LocalFiles } from '../config/local-files.js';
import { settingsOf } from '../config/settings.js';
import { openSweep, type SweepInput } from '../formats/open-sweep.js';
import { removeTree } from '../system/files/remove.js';
import { Halted } from '../system/processes/supervisor.js';
import type { SweepCheck, TaskOutcome } from '../ui/views/check.js';
import { StartingPoints } from './attempt/starting-point.js';
import { withRunnerContext, type RunnerContext } from './context/context.js';
import { RunnerLedger } from './context/runner-ledger.js';
import { checkTasks, type CheckedTask } from './grading/premises.js';
import type { LedgerHost } from './open-ledger.js';
import {
  loadExperimentWithoutArms,
  type Experiment,
  type ReadyTask,
} from './planning/experiment.js';
import { findMissingProgram } from './planning/startup-checks.js';

export interface CheckOptions {
  tasks?: string[];
  /** In place of the sweep file's `grading.repeats`. */
  repeats?: number;
  concurrency?: number;
}

function whyOk({ solution, premises, graders }: ReadyTask, { tests = [] }: CheckedTask): string {
  if (!premises) return 'it has premises: false, so little was checked';
  const isWaived = graders.some((grader) => grader.premises === false);
  const untouched = isWaived ? 'a grader has premises: false' : 'doing nothing fails';
  if (!solution) return `it has no solution to try, and ${untouched}`;
  const fixed = tests.flatMap(({ failToPass }) => failToPass).length;
  const all = fixed + tests.flatMap(({ passToPass }) => passToPass).length;
  const counts = tests.length > 0 ? ` (it fixes ${fixed} of ${plural(all, 'test')})` : '';
  return `its solution passes${counts}, and ${untouched}`;
}

export function outcomeOf(task: ReadyTask, checked: CheckedTask): TaskOutcome {
  const { problems, warnings, setupFailure, noVerdict, tests = [] } = checked;
  const reasons = [
    ...(task.graders.length === 0 ? ['it has no graders'] : []),
    ...[setupFailure, noVerdict].flatMap((reason) => reason ?? []),
    ...problems.map(({ what }) => what),
  ];
  return {
    task: task.id,
    ok: reasons.length === 0,
    reason: reasons.length > 0 ? reasons.join('; ') : whyOk(task, checked),
    warnings,
    failToPass: tests.flatMap(({ failToPass }) => failToPass),
    passToPass: tests.flatMap(({ passToPass }) => passToPass),
    flaky: tests.flatMap(({ flaky }) => flaky),
    failing: tests.flatMap(({ failing }) => failing),
  };
}

async function checkExperiment(
  context: RunnerContext,
  experiment: Experiment,
  concurrency: number,
): Promise<SweepCheck> {
  const { evidence, guards } = experiment.settings;
  const startingPoints = new StartingPoints(context, evidence.maxBytes, guards.leaks === 'blank');
  const tasks = [...experiment.tasks.values()];
  const runner = { context, experiment, startingPoints, facts: new Map() };
  const checked = await checkTasks(runner, tasks, concurrency, { checksAll: true });
  const outcomes = tasks.flatMap((task) => {
    const found = checked.get(task);
    return found ? outcomeOf(task, found) : [];
  });
  const { usd, complete } = usdOf(allCharges(context.ledger.state.sweep));
  return redactValue(
    {
      ok: outcomes.every(({ ok }) => ok),
      tasks: outcomes,
      judgeUsd: usd,
      judgeUsdComplete: complete,
    },
    experiment.redact,
  );
}

/**
 * Works in a temporary ledger, so the sweep's own is neither read nor changed. Returns null if the
 * host's signal stopped the work.
 */
export async function checkSweep(
  input: SweepInput,
  options: CheckOptions,
  host: Omit<LedgerHost, 'onEntry'>,
): Promise<SweepCheck | null> {
  const { file } = await openSweep(input, {}, { purpose: 'check', warn: host.log.warn });
  const written = settingsOf(file);
  const settings = {
    ...written,
    guards: { ...written.guards, premises: true },
    grading: { ...written.grading, repeats: options.repeats ?? written.grading.repeats },
  };
  const concurrency = options.concurrency ?? settings.grading.concurrency ?? settings.concurrency;
  const local = new LocalFiles(file, [settings.defaultLedger]);
  const experiment = await loadExperimentWithoutArms(local, settings, options.tasks);
  const missing = findMissingProgram(experiment, []);
  if (missing) throw missing;

  const folder = mkdtempSync(join(tmpdir(), 'replay-ledger-'));
  try {
    const ledger = await RunnerLedger.open(
      join(folder, 'ledger.jsonl'),
      experiment.redact,
      host.log,
    );
    host.onOpen?.(ledger.path);
    return await withRunnerContext(local, ledger, host, (context) =>
      checkExperiment(context, experiment, concurrency),
    ).finally(() => ledger.close());
  } catch (error) {
    if (error instanceof Halted) return null;
    throw fileError(error, 'check the tasks');
  } finally {
    await removeTree(folder);
  }
}

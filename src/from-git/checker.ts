/** Checks candidates as `replay check` does, and remembers each outcome for a resume. */
import { existsSync, readFileSync, renameSync } from 'node:fs';
import { join, posix } from 'node:path';
import { redactValue } from '../../ledgers/events/redact.js';
import { digestOf, LocalFiles } from '../config/local-files.js';
import { settingsOf } from '../config/settings.js';
import { openSweep } from '../formats/open-sweep.js';
import { shorten } from '../graders/grader.js';
import { runSetup, SetupFailed, StartingPoints } from '../runner/attempt/starting-point.js';
import { outcomeOf } from '../runner/check-sweep.js';
import type { RunnerContext } from '../runner/context/context.js';
import { checkTasks } from '../runner/grading/premises.js';
import { getRequired, loadExperimentWithoutArms } from '../runner/planning/experiment.js';
import type { TaskOutcome } from '../ui/views/check.js';
import { isFaultOfCommands, type Candidate, type Reason } from './candidate.js';
import { digestOfCommands, type Commands } from './commands.js';
import { taskEntry, writeFileAt, writeSetupFiles, type FileMap, type Layout } from './task.js';

const MAX_SHOWN_LENGTH = 300;

export interface Outcome extends TaskOutcome {
  /** Null if the task is kept. */
  dropped: Reason | null;
  /** The index of the candidate's commands that gave this outcome. */
  commands: number;
  /** The keys of the stored workspace and setup. */
  layers: string[];
}

/** The keys of the sweep file that bear on a check. */
export interface CheckSettings {
  sandbox?: true;
  guards: { leaks: 'allow' };
}

export async function loadLocalFiles({ folder }: Layout, settings: CheckSettings, task: object) {
  const options = { purpose: 'check', warn: () => undefined, folder } as const;
  const { file } = await openSweep({ ...settings, tasks: [task] }, {}, options);
  return new LocalFiles(file);
}

/** Whether a test that the change wrote, or a file of them, is among those named. */
function includesOwnTest(names: readonly string[], { change, addedTests }: Candidate): boolean {
  const added = addedTests.join('\n');
  const stems = change.tests.map((path) => posix.parse(path).name);
  return names.some((name) => {
    const own = name.split(' > ').at(-1)?.replace(/\[.*/, '') ?? name;
    return added.includes(own) || stems.some((stem) => own.includes(stem));
  });
}

function reasonOf(outcome: TaskOutcome, candidate: Candidate): Reason | null {
  const { ok, failToPass, passToPass, flaky, failing } = outcome;
  if (failToPass.length > 0) return ok ? null : 'noVerdict';
  if (outcome.reason.includes('gets no verdict')) return 'noVerdict';
  if (includesOwnTest(flaky, candidate)) return 'flaky';
  const ranNothing = passToPass.length + flaky.length === 0;
  return ranNothing || includesOwnTest(failing, candidate) ? 'testsFail' : 'nothingFixed';
}

export class Checker {
  /** One for all candidates, so that a setup that they share runs once, even if it fails. */
  private readonly startingPoints: StartingPoints;

  constructor(
    private readonly context: RunnerContext,
    private readonly layout: Layout,
    private readonly settings: CheckSettings,
    private readonly progressFolder: string,
  ) {
    const { maxBytes } = settingsOf(context.local.file).evidence;
    this.startingPoints = new StartingPoints(context, maxBytes, false, async (task, start) => {
      const where = task.setup?.workspace ? 'the lock files, to share it' : 'the whole commit';
      context.log.notice(`  running the setup on ${where}`);
      return runSetup(context, maxBytes, task, start).catch((error: unknown) => {
        if (error instanceof SetupFailed) {
          context.log.notice(`  ${shorten(error.message, MAX_SHOWN_LENGTH)}`);
        }
        throw error;
      });
    });
  }

  private async checkWith(candidate: Candidate, hidden: FileMap, commands: Commands) {
    writeSetupFiles(this.layout, commands);
    const entry = taskEntry(this.layout, { ...candidate, commands, hidden });
    const local = await loadLocalFiles(this.layout, this.settings, entry);
    const experiment = await loadExperimentWithoutArms(local, settingsOf(local.file));
    const task = getRequired(experiment.tasks, entry.id);
    const log = { ...this.context.log, notice: () => undefined };
    const { startingPoints } = this;
    const runner = {
      context: { ...this.context, local, log },
      experiment,
      startingPoints,
      facts: new Map(),
    };
    const checked = (await checkTasks(runner, [task], 1, { checksAll: true })).get(task);
    if (!checked) throw new Error(`task ${task.id} was not checked`);
    const outcome = redactValue(outcomeOf(task, checked), experiment.redact);
    const { workspace, setup } = task.recipes;
    return {
      ...outcome,
      dropped:
        checked.setupFailure === undefined ? reasonOf(outcome, candidate) : ('setupFails' as const),
      layers: [workspace?.key, setup?.key].filter((key) => key !== undefined),
    };
  }

  private fileOf({ change, commands }: Candidate): string {
    const digest = digestOf([this.settings, commands.map(digestOfCommands)]);
    return join(this.progressFolder, `${change.sha}-${digest.slice(0, 10)}.json`);
  }

  /** The outcome of an earlier check of this change with the same commands. */
  recall(candidate: Candidate): Outcome | null {
    const file = this.fileOf(candidate);
    try {
      return existsSync(file) ? (JSON.parse(readFileSync(file, 'utf8')) as Outcome) : null;
    } catch {
      // A power cut may leave the file empty, and then the check is made again.
      return null;
    }
  }

  async check(candidate: Candidate, hidden: FileMap): Promise<Outcome> {
    const outcomes: Outcome[] = [];
    for (const [index, commands] of candidate.commands.entries()) {
      outcomes.push({ ...(await this.checkWith(candidate, hidden, commands)), commands: index });
      if (!isFaultOfCommands(outcomes.at(-1)?.dropped)) break;
    }
    const outcome =
      outcomes.find(({ dropped }) => !isFaultOfCommands(dropped)) ??
      // If nothing worked, the tests' failure after a setup that did work says the most.
      outcomes.find(
        ({ dropped }, at) => dropped !== 'setupFails' && candidate.commands[at]?.setup,
      ) ??
      outcomes[0];
    if (!outcome) throw new Error(`task ${candidate.id} has no commands`);
    // The network may have been down, so a resume tries a failed setup again.
    if (outcome.dropped !== 'setupFails') {
      const file = this.fileOf(candidate);
      writeFileAt(`${file}.partial`, JSON.stringify(outcome));
      renameSync(`${file}.partial`, file);
    }
    return outcome;
  }
}

/** Makes a sweep file from a repository's history. See docs/guides/your-repository.md. */
import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { badInput, fileError } from '../../ledgers/errors.js';
import type { Entry } from '../../ledgers/events/events.js';
import { redactor } from '../../ledgers/events/redact.js';
import { countOf } from '../../projections/base/collections.js';
import { formatList, plural } from '../../projections/base/format.js';
import type { Driver } from '../agents/driver.js';
import { LocalFiles } from '../config/local-files.js';
import { settingsOf } from '../config/settings.js';
import { sweepFileOf } from '../config/read.js';
import { parseYaml } from '../config/yaml.js';
import { withRunnerContext, type RunnerContext } from '../runner/context/context.js';
import { RunnerLedger } from '../runner/context/runner-ledger.js';
import type { LedgerHost } from '../runner/open-ledger.js';
import { removeTree } from '../system/files/remove.js';
import { findSandboxObstacle } from '../system/processes/bubblewrap.js';
import { childEnvironment, isInstalled } from '../system/processes/capture.js';
import { Halted } from '../system/processes/supervisor.js';
import { isRemote } from '../workspace/git.js';
import { GitFailed } from '../workspace/repository.js';
import { DRIVERS, makeArms } from './arms.js';
import { Checker, loadLocalFiles, type CheckSettings } from './checker.js';
import { BACKUP_PREFIX, keepingEarlierFiles } from './earlier-files.js';
import { handOver } from './hand-over.js';
import { listCommits } from './history.js';
import { cloneOnce, openRepository, repositoryName, type Repository } from './repository.js';
import { selectTasks, withPrompts, type KeptTask, type Selection } from './select-tasks.js';
import { droppedText, noTasksError } from './summary.js';
import { givenAway, sweepText } from './sweep-text.js';
import { hiddenFolder, setupFolder, writeFileAt, type Layout } from './task.js';
import { writePrompts, type WrittenPrompts } from './write-prompts.js';

const DROPPED_FILE = 'dropped.txt';
const DEFAULT_LIMIT = 40;
const DEFAULT_PROMPT_BUDGET_USD = 5;

export interface FromGitOptions {
  fromGit: string;
  agent?: string;
  setup?: string;
  test?: string;
  limit?: number;
  since?: string;
  model?: string;
  seeds?: number;
  timeout?: number;
  writePrompts?: boolean;
  promptBudget?: number;
}

export interface FromGitResult extends Selection {
  /** The rules files and skills that the arm `with` has. */
  treatment: string[];
  /** The file that lists each dropped change. */
  droppedFile: string;
  /** Only with `writePrompts`. */
  prompts?: WrittenPrompts;
}

interface Job {
  sweepFile: string;
  options: FromGitOptions;
  driver: Driver;
  layout: Layout;
  settings: CheckSettings;
  /** The folder of the outcomes so far, which a resume reads. */
  progress: string;
  /** Those of the ledger in which the checks are made. */
  entries: Entry[];
}

function driverNamed(kind = 'claude'): Driver {
  const driver = DRIVERS.find((each) => each.kind === kind);
  if (driver) return driver;
  throw badInput(
    `--from-git does not know which rules files "${kind}" reads`,
    `Choose among ${formatList(DRIVERS.map((each) => each.kind))}. For another agent, edit the file afterwards.`,
  );
}

function checkSettings({ log }: Pick<LedgerHost, 'log'>): CheckSettings {
  const obstacle = findSandboxObstacle();
  if (obstacle !== null) {
    log.warn(
      `the tests, and later the agents, will run with your rights, since no sandbox can start here: ${obstacle.why}. ${obstacle.hint}`,
    );
  }
  return { ...(obstacle === null && { sandbox: true }), guards: { leaks: 'allow' } };
}

/** Removes the hidden files and setups that only dropped tasks used. */
function removeUnused(layout: Layout, tasks: readonly KeptTask[]): void {
  const used = tasks.flatMap(({ id, commands }) => [
    hiddenFolder(layout, id),
    setupFolder(layout, commands),
  ]);
  for (const parent of [`${layout.files}/hidden`, `${layout.files}/setups`]) {
    const folder = join(layout.folder, parent);
    for (const name of existsSync(folder) ? readdirSync(folder) : []) {
      if (!used.includes(`${parent}/${name}`)) rmSync(join(folder, name), { recursive: true });
    }
  }
}

/** Lists the dropped changes in a file, whose path it returns. Throws if no task is left. */
function recordSelection(
  { sweepFile, layout, progress }: Job,
  selection: Selection,
  { isShallow }: Repository,
): string {
  removeUnused(layout, selection.tasks);
  const droppedFile = join(dirname(sweepFile), layout.files, DROPPED_FILE);
  writeFileAt(droppedFile, droppedText(selection));
  if (selection.tasks.length > 0) return droppedFile;
  // The cause may be the machine's, so the next try checks everything again.
  for (const name of readdirSync(progress)) {
    if (name.endsWith('.json')) rmSync(join(progress, name));
  }
  throw noTasksError(selection, droppedFile, isShallow);
}

async function writeSweep(context: RunnerContext, job: Job): Promise<FromGitResult> {
  const { sweepFile, options, driver, settings, progress } = job;
  const { fromGit, setup, test, since, limit = DEFAULT_LIMIT } = options;
  const clone = join(progress, '..', `${repositoryName(fromGit)}.git`);
  if (isUrl(fromGit)) {
    context.log.notice(`cloning into ${relative('.', clone)}`);
    await cloneOnce(fromGit, clone, context.capture);
  }
  const repository = await openRepository(isUrl(fromGit) ? clone : fromGit);
  const layout = { ...job.layout, repo: relative(job.layout.folder, repository.folder) || '.' };
  const checked = await selectTasks({
    ...{ context, repository, layout, limit, writesPrompts: options.writePrompts },
    checker: new Checker(context, layout, settings, progress),
    commits: await listCommits(repository, since),
    given: { setup, test, folder: repository.subfolder },
  });
  const droppedFile = recordSelection(job, checked, repository);

  const starts = checked.tasks.map(({ change }) => change.parent);
  const made = await makeArms(context, repository, layout, driver, starts);
  made.warnings.forEach(context.log.warn);
  const textOf = ({ tasks }: Selection) =>
    sweepText({ ...options, ...made, name: repository.name, layout, settings, driver, tasks });
  const file = sweepFileOf(sweepFile, parseYaml(textOf(checked), sweepFile));
  const promptJob = {
    ...{ context, repository, local: new LocalFiles(file) },
    ledgerPath: join(progress, 'prompts.jsonl'),
    budgetUsd: options.promptBudget ?? DEFAULT_PROMPT_BUDGET_USD,
  };
  const prompts = options.writePrompts ? await writePrompts(promptJob, checked.tasks) : undefined;
  const selection = withPrompts(checked, prompts?.tasks ?? checked.tasks);
  if (selection.tasks.length === 0 && prompts?.stoppedBecause) {
    context.log.warn(prompts.stoppedBecause);
  }
  recordSelection(job, selection, repository);
  const toldCount = countOf(
    selection.tasks,
    (task) => givenAway(task, made.treatmentText) !== null,
  );
  if (toldCount > 0) {
    context.log.warn(
      `today's rules or skills may give away part of the fix of ${plural(toldCount, 'task')}, which would favour "with". The file marks them with REVIEW`,
    );
  }
  await handOver(context, job.entries, selection.tasks, settingsOf(file).defaultLedger);
  // The sweep file appears whole and last, since it marks the work as done.
  writeFileAt(join(progress, 'sweep.partial'), textOf(selection));
  renameSync(join(progress, 'sweep.partial'), sweepFile);
  return { ...selection, treatment: made.treatment, droppedFile, prompts };
}

const isUrl = (repo: string) => isRemote(repo) && !existsSync(repo);

/** Refuses what it can before anything is written. */
async function requireUsable(sweepFile: string, { fromGit, since }: FromGitOptions): Promise<void> {
  if (existsSync(sweepFile)) {
    throw badInput(
      `${sweepFile} would be overwritten, so nothing was written`,
      'Name another folder, or delete that file. Changes that are checked already are not checked again.',
    );
  }
  if (!isInstalled('git', childEnvironment())) {
    throw badInput('--from-git needs git, which is not on the PATH');
  }
  if (isUrl(fromGit)) return;
  if ((await listCommits(await openRepository(fromGit), since)).length === 0) {
    throw badInput(
      `${fromGit} has no commits${since === undefined ? '' : ` since ${since}`}`,
      since === undefined ? undefined : 'Give --since an earlier date or commit.',
    );
  }
}

/** Returns null if the host's signal stopped the work. The same call then resumes it. */
export async function initFromGit(
  sweepFile: string,
  options: FromGitOptions,
  host: Omit<LedgerHost, 'onEntry'>,
): Promise<FromGitResult | null> {
  try {
    const driver = driverNamed(options.agent);
    await requireUsable(sweepFile, options);
    if (options.writePrompts && !isInstalled(driver.kind, childEnvironment())) {
      throw badInput(
        `--write-prompts needs ${driver.kind}, which is not on the PATH`,
        'Install it, or choose another with --agent.',
      );
    }
    const settings = checkSettings(host);
    mkdirSync(dirname(sweepFile), { recursive: true });
    const files = `${basename(sweepFile).replace(/\.ya?ml$/, '')}-files`;
    const layout = { folder: realpathSync(dirname(sweepFile)), files, repo: '' };
    const progress = join(layout.folder, files, 'progress');
    writeFileAt(
      join(layout.folder, files, '.gitignore'),
      `/progress/\n/*.git/\n/${BACKUP_PREFIX}*/\n`,
    );
    mkdirSync(join(progress, 'ledger'), { recursive: true });

    const entries: Entry[] = [];
    const path = join(progress, 'ledger', 'checks.jsonl');
    const ledger = await RunnerLedger.open(path, redactor(process.env), host.log, {
      onEntry: (entry) => entries.push(entry),
    });
    host.onOpen?.(path);
    const job = { sweepFile, options, driver, layout, settings, progress, entries };
    // Setups are run with this file's settings. Each check has a file of its own.
    const local = await loadLocalFiles(layout, settings, { id: 'none' });
    const folder = join(layout.folder, files);
    const write = () =>
      withRunnerContext(local, ledger, host, (context) => writeSweep(context, job));
    // Until the list of drops is written, the files are only those of a command that was stopped.
    const isRepeat = existsSync(join(folder, DROPPED_FILE));
    const result = await (
      isRepeat ? keepingEarlierFiles(folder, host.log, write) : write()
    ).finally(() => ledger.close());
    await removeTree(dirname(path));
    return result;
  } catch (error) {
    if (error instanceof Halted) return null;
    if (error instanceof GitFailed) {
      throw badInput(
        `cannot read the history of ${options.fromGit}: ${error.message}`,
        'If it is a partial clone, name a full clone or its URL.',
      );
    }
    throw fileError(error, `write ${sweepFile}`);
  }
}

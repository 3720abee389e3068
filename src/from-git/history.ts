/** Reads a branch's history as changes. A merge is one change, from its first parent. */
import { badInput } from '../../ledgers/errors.js';
import { isRunnerConfig } from '../graders/runner-config.js';
import { hasTestName, testFoldersOf } from '../graders/test-files.js';
import { asText } from '../system/files/byte-paths.js';
import { git, gitOutput, tryGit } from '../workspace/repository.js';
import { SUBMODULE_MODE, type Repository } from './repository.js';

export interface Commit {
  sha: string;
  /** Empty for the first commit, and for the oldest of a shallow clone. */
  parents: string[];
  date: string;
  message: string;
}

export interface Change extends Commit {
  parent: string;
  /** The changed tests, with their helpers, data and configuration. A rename counts as two paths. */
  tests: string[];
  /** The other changed files, except documentation, lock files and the settings of CI. */
  source: string[];
}

const NOT_SOURCE =
  /\.(md|rst|adoc)$|(^|\/)(docs?|\.github|\.claude|changelog\.d)\/|(^|\/)(CHANGE(S|LOG)|HISTORY|NEWS|README|AUTHORS|LICEN[CS]E)(\.txt)?$|\.lock$|-lock\.(json|yaml)$|(^|\/)go\.sum$/;
const TEST_SUPPORT =
  /(^|\/)(__fixtures__|fixtures|tap-snapshots|test[_-]?(data|helpers?|utils?|support))(\/|\.\w+$)|\.(snap|golden)$|\.test-d\.ts$/;
const DATE =
  /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$|^\d+[ .]?(second|minute|hour|day|week|month|year)s?([ .]ago)?$|^(yesterday|last[ .](week|month|year))$|^[a-z]{3,9} \d\d?,? \d{4}$/i;

const DAY_MS = 86_400_000;

/** The arguments of `git log` for `--since`. git itself would read any other text as "now". */
async function rangeSince({ folder }: Repository, since?: string): Promise<string[]> {
  if (since === undefined) return [];
  const verify = ['rev-parse', '--verify', '--end-of-options', `${since}^{commit}`];
  const [sha] = /^\d{4}$/.test(since) ? [] : await tryGit(folder, verify);
  if (sha !== undefined) return [`^${sha}`];
  const date = since.replace(/^\d{4}$/, '$&-01').replace(/^\d{4}-\d\d$/, '$&-01');
  const isDay = /^\d{4}-\d\d-\d\d$/.test(date);
  if (!DATE.test(date) || (isDay && Number.isNaN(Date.parse(date)))) {
    throw badInput(
      `--since ${since} is neither a date nor a commit of the repository`,
      'Give one such as 2025-01-31, "6 months ago" or v1.2.0.',
    );
  }
  // git reads a year after 2099 as no limit at all.
  if (Date.parse(date) > Date.now() + DAY_MS) {
    throw badInput(`--since ${since} is in the future`, 'Give an earlier date.');
  }
  // Without a time, git takes the present time of day.
  return [`--since=${date.replace(/^(\d+)(?=[a-z])/i, '$1 ')}${isDay ? ' 00:00:00' : ''}`];
}

async function log({ folder }: Repository, args: string[]): Promise<Commit[]> {
  const format = ['--format=%H%n%P%n%cs%n%B', '--encoding=UTF-8', '--no-show-signature'];
  return (await git(folder, ['log', '-z', ...format, ...args])).map((record) => {
    const [sha = '', parents = '', date = '', ...message] = asText(record).split(/\r?\n/);
    return { sha, parents: parents.split(' ').filter(Boolean), date, message: message.join('\n') };
  });
}

/** The commits of the current branch, newest first, without those that its merges brought in. */
export async function listCommits(repository: Repository, since?: string): Promise<Commit[]> {
  const { subfolder } = repository;
  const within = subfolder === '.' ? [] : [`:(literal)${subfolder}`];
  const range = await rangeSince(repository, since);
  return log(repository, ['--first-parent', 'HEAD', ...range, '--', ...within]);
}

/** The messages of the commits that a merge brought in, oldest first. */
export async function mergedMessages(repository: Repository, { sha, parents }: Commit) {
  if (parents.length < 2) return [];
  const range = [sha, `^${parents[0] ?? ''}`];
  const merged = await log(repository, ['--no-merges', '--reverse', ...range, '--']);
  return merged.map(({ message }) => message);
}

/** Whether a test runner would find this file by itself. */
export const isTest = (path: string) =>
  hasTestName(path) || (testFoldersOf(path).length > 0 && /\.\w+$/.test(path));

export async function loadChange({ folder }: Repository, commit: Commit): Promise<Change | null> {
  const [parent] = commit.parents;
  if (parent === undefined) return null;
  const records = await git(folder, ['diff-tree', '-r', '-z', '--no-renames', parent, commit.sha]);
  // The records alternate between a file's modes and its path.
  const paths = records
    .filter((_, at) => at % 2 === 1 && !records[at - 1]?.includes(`${SUBMODULE_MODE} `))
    .map(asText)
    .filter((path) => !/^(node_modules|vendor)\//.test(path));
  const isForTests = (path: string) =>
    isTest(path) ||
    testFoldersOf(path).length > 0 ||
    TEST_SUPPORT.test(path) ||
    isRunnerConfig(path);
  return {
    ...commit,
    parent,
    tests: paths.filter(isForTests),
    source: paths.filter((path) => !isForTests(path) && !NOT_SOURCE.test(path)),
  };
}

/** The lines that a change adds to these files, and those that it removes, without indentation. */
export async function changedLines({ folder }: Repository, change: Change, paths: string[]) {
  const args = ['diff-tree', '-r', '-p', '-U0', '-M', change.parent, change.sha, '--'];
  const diff = await gitOutput(folder, [...args, ...paths.map((path) => `:(literal)${path}`)]);
  const lines = asText(diff).split('\n');
  const marked = (sign: string) =>
    lines
      .filter((line) => line.startsWith(sign) && !line.startsWith(`${sign.repeat(3)} `))
      .map((line) => line.slice(1).trim());
  return { added: marked('+'), removed: marked('-') };
}

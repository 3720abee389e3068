/** Decides, without running anything, whether a commit could become a task. */
import { posix } from 'node:path';
import { difference } from 'es-toolkit';
import { redactor } from '../../ledgers/events/redact.js';
import { unique } from '../../projections/base/collections.js';
import { findCommands, type Commands, type GivenCommands } from './commands.js';
import {
  changedLines,
  isTest,
  loadChange,
  mergedMessages,
  type Change,
  type Commit,
} from './history.js';
import { describeChange, promptFor, statementFinder } from './prompt.js';
import { Snapshot, type Repository } from './repository.js';

const MAX_SOURCE_FILES = 20;
const MAX_TEST_FILES = 200;
const MAX_SLUG_WORDS = 5;
const DATA_FILE = /\.(json|ya?ml|toml|ini|xml|html|csv|txt|sql|bin|dat|gz|zip|png|jpe?g|pdf)$/;

/** Why a commit is no task. Each text follows a number of changes. */
export const REASONS = {
  noParent: 'with no parent in this clone',
  noTests: 'with no changed test',
  noSource: 'with no changed source file',
  tooLarge: `with over ${MAX_SOURCE_FILES} source files or ${MAX_TEST_FILES} test files`,
  vague: 'whose message says too little',
  noCommand: 'with no known test command',
  setupFails: 'whose setup fails',
  testsFail: 'whose tests fail with the change itself',
  nothingFixed: 'in which no test goes from failing to passing',
  flaky: 'in which only flaky tests go from failing to passing',
  noVerdict: 'whose tests give no verdict',
};
export type Reason = keyof typeof REASONS;

/** Whether other setup or test commands might keep the change. */
export const isFaultOfCommands = (reason?: Reason | null) =>
  reason === 'setupFails' || reason === 'testsFail' || reason === 'noVerdict';

export interface Candidate {
  id: string;
  prompt: string;
  /** Whether the prompt says too little, so that the change is a task only if an agent writes another. */
  needsPrompt: boolean;
  /** Whether a text holds a whole statement of the fix. */
  quotesFix: (text: string) => boolean;
  change: Change;
  after: Snapshot;
  addedTests: string[];
  /** Names that the change defines and its tests use. No agent could guess those that the prompt lacks. */
  newNames: string[];
  /** To be tried in turn. */
  commands: Commands[];
}

const DEFINITION =
  /^(?:export (?:default )?(?:const |let )?|(?:module\.)?exports\.|(?=(?:async )?(?:function|def|class|func|type) ))(?:async )?(?:(?:function\*?|def|class|func(?: \(.*?\))?|type) )?([A-Za-z_$][\w$]*)/;

type Lines = Awaited<ReturnType<typeof changedLines>>;

function newNamesOf(source: Lines, tests: Lines, newFiles: readonly string[]): string[] {
  const wordsIn = (lines: string[]) => new Set(lines.join('\n').match(/[\w$]+/g));
  const [old, used] = [wordsIn([...source.removed, ...tests.removed]), wordsIn(tests.added)];
  const defined = source.added.flatMap((line) => DEFINITION.exec(line)?.[1] ?? []);
  const modules = newFiles.map((path) => posix.parse(path).name).filter((name) => name !== 'index');
  return unique([...defined, ...modules]).filter(
    (name) => used.has(name) && !old.has(name) && !/^__/.test(name),
  );
}

/** A new data file that the tests name and the source does not is the tests', wherever it lies. */
function withTestData(change: Change, newFiles: readonly string[], source: Lines, tests: Lines) {
  const mentions = ({ added }: Lines, path: string) =>
    added.some((line) => line.includes(posix.basename(path)));
  const data = newFiles.filter(
    (path) => DATA_FILE.test(path) && mentions(tests, path) && !mentions(source, path),
  );
  if (data.length === change.source.length) return change;
  return { ...change, tests: [...change.tests, ...data], source: difference(change.source, data) };
}

function idOf({ sha }: Change, description: string): string {
  const words =
    description
      .split('\n')[0]
      ?.toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  const id = [sha.slice(0, 7), ...words.slice(0, MAX_SLUG_WORDS)].join('-').slice(0, 60);
  return redactor(process.env)(id) === id ? id : sha.slice(0, 7);
}

export async function loadCandidate(
  repository: Repository,
  commit: Commit,
  given: GivenCommands,
  writesPrompts = false,
): Promise<Candidate | Reason> {
  const change = await loadChange(repository, commit);
  if (!change) return 'noParent';
  if (!change.tests.some(isTest)) return 'noTests';
  if (change.source.length === 0) return 'noSource';
  if (change.source.length > MAX_SOURCE_FILES || change.tests.length > MAX_TEST_FILES) {
    return 'tooLarge';
  }
  const source = await changedLines(repository, change, change.source);
  const tests = await changedLines(repository, change, change.tests);
  const added = { addedSource: source.added, addedTests: tests.added };
  const description = describeChange({
    message: change.message,
    merged: await mergedMessages(repository, change),
    ...added,
  });
  if (description === null && !writesPrompts) return 'vague';

  const before = await Snapshot.load(repository, change.parent);
  const after = await Snapshot.load(repository, change.sha);
  const today = await Snapshot.load(repository, 'HEAD');
  const commands = await findCommands(change.tests, { before, after, today }, given);
  if (commands.length === 0) return 'noCommand';
  const newFiles = change.source.filter((path) => !before.has(path));
  const withData = withTestData(change, newFiles, source, tests);
  return {
    id: idOf(change, description ?? ''),
    prompt: promptFor(description ?? ''),
    needsPrompt: description === null,
    quotesFix: statementFinder(added),
    change: withData,
    after,
    addedTests: tests.added,
    newNames: newNamesOf(source, tests, difference(newFiles, withData.tests)),
    commands,
  };
}

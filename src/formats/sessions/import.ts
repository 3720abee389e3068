/**
 * Imports the files that an agent keeps of past conversations. A session becomes one run, together
 * with its subagents, and has no verdict unless the user gives one.
 */
import { basename, resolve } from 'node:path';
import { ReplayError } from '../../../ledgers/errors.js';
import { compareText, countOf, groupBy, unique } from '../../../projections/base/collections.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { problemAt, readInput, type InputFile } from '../../system/input/input-file.js';
import { anyFileFits, listFiles } from '../base/files.js';
import type { ImportedData, Importer, ReadOptions } from '../base/importer.js';
import { numberRepeats } from '../base/seeds.js';
import { runOf, type Session } from './run.js';
import type { SessionFormat, Thread } from './thread.js';

/** Enough for ~/.claude/projects/PROJECT/SESSION/subagents/workflows/ID, seen from ~/.claude. */
const MAX_DEPTH = 6;

const listSessionFiles = (folder: string) => listFiles(folder, /\.jsonl$/, MAX_DEPTH);

/** Reads the files that are sessions. Any other, or a damaged one, is left out with a warning. */
async function readThreads<Parsed extends Thread>(
  format: SessionFormat<Parsed>,
  paths: readonly string[],
  warnings: string[],
): Promise<Parsed[]> {
  const threads: Parsed[] = [];
  const others: string[] = [];
  for (const path of paths) {
    try {
      const file = await readInput(path);
      if (format.detect(file)) threads.push(format.read(file));
      else if (file.text.trim() !== '') others.push(basename(path));
    } catch (error) {
      if (!(error instanceof ReplayError)) throw error;
      warnings.push(`a file is left out: ${error.message}`);
    }
  }
  if (others.length > 0) {
    warnings.push(`only ${format.agent} sessions were read, and not ${formatList(others, 3)}`);
  }
  return threads;
}

/** Of several copies of one thread, such as a backup, the longest counts. */
function indexById<Parsed extends Thread>(threads: readonly Parsed[]): Map<string, Parsed> {
  const bySize = threads.toSorted((a, b) => a.file.bytes.length - b.file.bytes.length);
  return new Map(bySize.map((thread) => [thread.id, thread]));
}

const byActivity = (a: Thread, b: Thread) =>
  a.lastActiveAt - b.lastActiveAt || compareText(a.id, b.id);

/** The sessions of the threads that the user named, oldest first, with any subagents among `all`. */
function sessionsOf(namedIds: ReadonlySet<string>, all: readonly Thread[]): Session[] {
  const children = groupBy(all.toSorted(byActivity), (thread) => thread.parentId);
  const placed = new Set<string>();
  function place(thread: Thread): Session {
    placed.add(thread.id);
    const subagents = (children.get(thread.id) ?? []).filter(({ id }) => !placed.has(id));
    return { ...thread, subagents: subagents.map(place) };
  }
  const named = all.filter(({ id }) => namedIds.has(id)).sort(byActivity);
  // Subagents come last, so that one is a session of its own only if no other session took it.
  const rank = ({ parentId }: Thread) => (parentId === null ? 0 : namedIds.has(parentId) ? 2 : 1);
  return named
    .sort((a, b) => rank(a) - rank(b))
    .flatMap((thread) => (placed.has(thread.id) ? [] : place(thread)));
}

async function readSessions<Parsed extends Thread>(
  format: SessionFormat<Parsed>,
  inputs: readonly InputFile[],
  options: ReadOptions & { arm?: string },
): Promise<ImportedData> {
  const warnings: string[] = [];
  const named: Parsed[] = [];
  for (const input of inputs) {
    if (input.form !== 'folder') named.push(format.read(input));
    else named.push(...(await readThreads(format, listSessionFiles(input.path), warnings)));
  }
  const known = new Set(named.map(({ file }) => resolve(file.path)));
  const relatedPaths = unique(format.relatedPaths(named)).filter(
    (path) => !known.has(resolve(path)),
  );
  // A related file may belong to another session. If it was needed, its absence is warned of.
  const byId = indexById([...(await readThreads(format, relatedPaths, [])), ...named]);
  const threads = [...byId.values()].map((each) => format.withoutInherited?.(each, byId) ?? each);

  const sessions = sessionsOf(new Set(named.map(({ id }) => id)), threads);
  const isEmpty = ({ turns, calls }: Session) => turns.length + calls.length === 0;
  const emptyCount = countOf(sessions, isEmpty);
  if (emptyCount > 0) warnings.push(`${plural(emptyCount, 'session')} with no messages left out`);
  const folder = inputs.find(({ form }) => form === 'folder');
  if (folder && sessions.length - emptyCount > 1 && options.verdict) {
    const problem = `it holds ${sessions.length - emptyCount} sessions, and --verdict is for one`;
    throw problemAt(folder, undefined, problem, 'Name the files that it applies to.');
  }
  const runs = sessions
    .filter((session) => !isEmpty(session))
    .map((session) => {
      const { run, warnings: own } = runOf(format.agent, session, options);
      const name = folder || inputs.length > 1 ? `${basename(session.file.path)}: ` : '';
      warnings.push(...own.map((warning) => name + warning));
      return run;
    });
  return {
    runs: numberRepeats(runs, options.seed),
    reading: `${plural(runs.length, 'session')}${options.verdict ? '' : ', not graded'}`,
    warnings,
  };
}

export function sessionImporter<Parsed extends Thread>(format: SessionFormat<Parsed>): Importer {
  return {
    kind: `${format.agent}-session`,
    forms: ['text', 'folder'],
    acceptedOptions: ['task', 'seed', 'verdict'],
    detect: (file) =>
      file.form === 'folder'
        ? anyFileFits(listSessionFiles(file.path), (each) => format.detect(each))
        : format.detect(file),
    read: (file, options) => readSessions(format, [file], options),
    readTogether: (files, options) => readSessions(format, files, options),
  };
}

/**
 * The entries that the page folds, as JSON, without the texts and paths that the page does not use.
 */
import { uniqBy } from 'es-toolkit';
import { isType, type Entry, type EventData } from '../../../ledgers/events/events.js';
import { defineProjection } from '../../../projections/base/projection.js';
import { DASHBOARD_EVENTS } from '../../../projections/dashboard/dashboard.js';
import { UNNAMED_CHECK } from '../../../projections/report/causes.js';
import {
  foldCheckedTests,
  isBrokenTest,
  type Check,
  type TestsBefore,
} from '../../../projections/sweep/broken-tests.js';
import { claimsSuccess } from '../../../projections/sweep/success-claim.js';
import type { Update } from './protocol.js';

/**
 * Hashes do not compress, so only a prefix is sent. This many digits are enough to find the entry
 * in the ledger.
 */
const HASH_DIGITS = 16;

const UNUSED_FIELDS: Partial<Record<string, string[]>> = {
  'runner.started': ['scratch', 'process', 'resume', 'startedIn'],
  'scoring.started': ['worker', 'key', 'resume', 'startedIn'],
  'run.started': ['prompt', 'workspace'],
  'run.finished': ['evidence'],
  verdict: ['graders', 'graderOutputs'],
  'grading.failed': ['graderOutputs'],
  'import.started': ['header', 'columns'],
};

function without(data: object, keys: readonly string[] = []): object {
  return Object.fromEntries(Object.entries(data).filter(([key]) => !keys.includes(key)));
}

interface FeedState {
  lines: string[];
  taskOfRun: Map<string | null, string>;
  /** These lists are long, so the page gets only a mark on each failed test that is on them. */
  testsBefore: TestsBefore;
}

/** The names of the failed checks. One check without a name stands for all that passed. */
function shortChecks(
  { run, data: { pass, checks } }: Entry<'verdict'>,
  { taskOfRun, testsBefore }: FeedState,
): Check[] | undefined {
  if (pass || !checks) return undefined;
  const task = taskOfRun.get(run) ?? '';
  const failed = checks
    .filter((check) => !check.pass)
    .map((check) => ({
      name: check.name,
      pass: false,
      passedBefore: isBrokenTest(testsBefore, task, check) || undefined,
    }));
  return failed.length < checks.length ? [...failed, { name: UNNAMED_CHECK, pass: true }] : failed;
}

function shortEnd(end: EventData<'run.finished'>): object {
  const { answer, outside } = end;
  return {
    ...without(end, UNUSED_FIELDS['run.finished']),
    // The page needs only whether the answer claims success, so one word stands for it.
    answer: answer ? (claimsSuccess(answer) ? 'Done' : 'Other') : undefined,
    // The report only counts the runs that have such paths, so one empty path stands for each list.
    outside: outside && {
      reads: outside.reads.slice(0, 1).fill(''),
      writes: outside.writes.slice(0, 1).fill(''),
    },
  };
}

function withoutUnusedFields(entry: Entry, state: FeedState): object {
  if (isType(entry, 'run.finished')) return shortEnd(entry.data);
  const data = without(entry.data, UNUSED_FIELDS[entry.type]);
  if (isType(entry, 'sweep.planned')) {
    const [tasks, arms] = [entry.data.tasks, entry.data.arms].map((list) =>
      list.map((each) => without(each, ['prompt', 'identity'])),
    );
    return { ...data, tasks, arms };
  }
  if (isType(entry, 'run.remeasured')) return { ...data, end: shortEnd(entry.data.end) };
  if (isType(entry, 'verdict')) return { ...data, checks: shortChecks(entry, state) };
  return data;
}

export const feed = defineProjection({
  // When the page is rewound to the middle of an import, it needs these events to hold the import
  // back, as a replay would.
  reads: [...DASHBOARD_EVENTS, 'import.started', 'import.finished'],
  init: (): FeedState => ({ lines: [], taskOfRun: new Map(), testsBefore: new Map() }),
  fold(state, entry) {
    const { seq, ts, type, run, hash } = entry;
    if (entry.type === 'premises.checked') {
      foldCheckedTests(state.testsBefore, entry.data);
      return state;
    }
    if (entry.type === 'run.started') state.taskOfRun.set(run, entry.data.task);
    state.lines.push(
      JSON.stringify({
        seq,
        ts,
        type,
        run,
        data: withoutUnusedFields(entry, state),
        hash: hash.slice(0, HASH_DIGITS),
      }),
    );
    return state;
  },
  result: ({ lines }) => lines,
});

/** Takes the names of the checks out of the feed's lines, for each run that `isPrivate`. */
export function withoutCheckNames(
  lines: readonly string[],
  isPrivate: (run: string) => boolean,
): string[] {
  return lines.map((line) => {
    const entry = line.includes('"checks":') ? (JSON.parse(line) as Entry) : null;
    if (!entry || !isType(entry, 'verdict') || !isPrivate(entry.run ?? '')) return line;
    const unnamed = entry.data.checks?.map((check) => ({ ...check, name: UNNAMED_CHECK }));
    const checks = unnamed && uniqBy(unnamed, (check) => JSON.stringify(check));
    return JSON.stringify({ ...entry, data: { ...entry.data, checks } });
  });
}

/** Serialises an `Update` whose entries are already JSON strings. */
export function serialiseUpdate(lines: readonly string[], rest: Omit<Update, 'entries'>): string {
  return `${JSON.stringify({ ...rest, entries: null }).slice(0, -'null}'.length)}[${lines.join(',')}]}`;
}

/**
 * The entries that the page folds, as JSON, without the texts and paths that the page does not use.
 */
import { isType, type Entry } from '../../../ledgers/events/events.js';
import { defineProjection } from '../../../projections/base/projection.js';
import { DASHBOARD_EVENTS } from '../../../projections/dashboard/dashboard.js';
import type { Update } from './protocol.js';

/**
 * Hashes do not compress, so only a prefix is sent. This many digits are enough to find the entry
 * in the ledger.
 */
const HASH_DIGITS = 16;

const UNUSED_FIELDS: Partial<Record<string, string[]>> = {
  'runner.started': ['resume', 'scratch', 'process'],
  'scoring.started': ['worker', 'key'],
  'run.started': ['prompt', 'workspace'],
  'run.finished': ['answer', 'evidence'],
  verdict: ['checks', 'graders', 'graderOutputs'],
  'grading.failed': ['graderOutputs'],
  'import.started': ['header', 'columns'],
};

function without(data: object, keys: readonly string[] = []): object {
  return Object.fromEntries(Object.entries(data).filter(([key]) => !keys.includes(key)));
}

function withoutUnusedFields(entry: Entry): object {
  const data = without(entry.data, UNUSED_FIELDS[entry.type]);
  if (isType(entry, 'sweep.planned')) {
    const [tasks, arms] = [entry.data.tasks, entry.data.arms].map((list) =>
      list.map((each) => without(each, ['prompt', 'identity'])),
    );
    return { ...data, tasks, arms };
  }
  if (isType(entry, 'run.remeasured')) {
    return {
      ...data,
      end: withoutUnusedFields({ ...entry, type: 'run.finished', data: entry.data.end }),
    };
  }
  if (isType(entry, 'run.finished') && entry.data.outside) {
    // The report only counts the runs that have such paths, so one empty path stands for each list.
    const { reads, writes } = entry.data.outside;
    return {
      ...data,
      outside: { reads: reads.slice(0, 1).fill(''), writes: writes.slice(0, 1).fill('') },
    };
  }
  return data;
}

export const feed = defineProjection({
  // When the page is rewound to the middle of an import, it needs these events to hold the import
  // back, as a replay would.
  reads: [...DASHBOARD_EVENTS, 'import.started', 'import.finished'],
  init: (): string[] => [],
  fold(lines, entry) {
    const { seq, ts, type, run, hash } = entry;
    lines.push(
      JSON.stringify({
        seq,
        ts,
        type,
        run,
        data: withoutUnusedFields(entry),
        hash: hash.slice(0, HASH_DIGITS),
      }),
    );
    return lines;
  },
});

/** Serialises an `Update` whose entries are already JSON strings. */
export function serialiseUpdate(lines: readonly string[], rest: Omit<Update, 'entries'>): string {
  return `${JSON.stringify({ ...rest, entries: null }).slice(0, -'null}'.length)}[${lines.join(',')}]}`;
}

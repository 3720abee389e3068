// Helpers for tests that call the source in this process, and need no build.
import { ReplayError } from '../../ledgers/errors.js';
import { report } from '../../projections/report/report.js';
import { replay } from '../../replay/replay.js';
import { openLedger } from '../../src/record/recorder.js';
import { toTerminal } from '../../src/ui/text/terminal.js';
import { tempFolder } from './folder.js';

export { tempFolder };

/** A temporary folder with methods for the ledger l.jsonl in it, which need not exist yet. */
export function tempLedger() {
  const folder = tempFolder();
  const file = folder.path('l.jsonl');
  const warnings = [];
  const onWarning = (message) => warnings.push(message);
  const project = async (projection, options) =>
    (await replay(file, { result: projection }, { onWarning, ...options })).result;
  return {
    ...folder,
    file,
    /** What `onWarning` has received. The methods below pass it on. */
    warnings,
    onWarning,
    /** Appends results and raw events. Returns the acknowledgements, or throws the first refusal. */
    async append(values) {
      const ledger = await openLedger(file, { onWarning });
      try {
        return await Promise.all(values.map((value) => ledger.append(value)));
      } finally {
        await ledger.close();
      }
    },
    /** The result of a projection, such as `project(cost(), { until: 3 })`. */
    project,
    /** The rows that a projection emits while it folds. */
    async emitted(projection, options) {
      const rows = [];
      await project(projection, { ...options, onRow: ({ row }) => rows.push(row) });
      return rows;
    },
    report: ({ until, ...options } = {}) => project(report(options), { until }),
  };
}

/** A `tempLedger` that holds these results and raw events. */
export async function ledgerWith(values) {
  const ledger = tempLedger();
  await ledger.append(values);
  return ledger;
}

/**
 * Folds events through a projection in memory, and returns its result. An event is
 * `{ type, run, data, ts? }` or `[type, run, data, ts?]`. Nothing validates it or adds defaults.
 */
export function fold(projection, events, onRow = () => {}) {
  const entries = events.map((event, index) => {
    const [type, run = null, data = {}, ts = '2026-12-25T10:00:00.000Z'] = Array.isArray(event)
      ? event
      : [event.type, event.run, event.data, event.ts];
    return { seq: index + 1, ts, type, run, data, prev: '', hash: '' };
  });
  const { prepare, reads } = projection;
  const state = entries
    .filter(({ type }) => reads.includes(type) || reads.includes('*'))
    .reduce(
      (before, entry) => projection.fold(before, entry, onRow),
      projection.init(prepare && fold(prepare, events)),
    );
  return projection.result(state, { head: '', entries: entries.length + 1 });
}

/** A document as the command prints it to a pipe, such as `await textOf(view.document(result))`. */
export const textOf = (blocks) => toTerminal(blocks, false);

/** The ReplayError that a promise or a function fails with. Any other outcome fails the test. */
export async function errorOf(action) {
  try {
    await (typeof action === 'function' ? action() : action);
  } catch (error) {
    if (!(error instanceof ReplayError)) throw error;
    return { code: error.code, message: error.message, hint: error.hint };
  }
  throw new Error('expected a ReplayError, but nothing was thrown');
}

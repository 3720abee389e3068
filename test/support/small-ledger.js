// A ledger of five entries, small enough to damage in every possible way.
import { checkedEntries, ledgerText } from './chain.js';

export const TEXT = ledgerText([
  ['run.started', 'r1', { arm: 'a', seed: 0, task: 'tâche 日本' }],
  // A line of output that itself ends like an entry.
  [
    'stream.event',
    'r1',
    { fd: 1, json: { a: 1, prev: 'a'.repeat(64), hash: 'b'.repeat(64) }, n: 0 },
  ],
  ['run.finished', 'r1', { status: 'completed' }],
  ['verdict', 'r1', { pass: true }],
]);
export const LINES = TEXT.split(/(?<=\n)/);
export const HASHES = checkedEntries(TEXT).map(({ hash }) => hash);
export const BYTES = Buffer.from(TEXT);
/** Where each line's line feed is. */
export const ENDS = [...BYTES.keys()].filter((offset) => BYTES[offset] === 0x0a);

// Writes and checks line format 1 from its description alone, sharing no code with the product.
import { createHash } from 'node:crypto';

export const sha256 = (content) => createHash('sha256').update(content).digest('hex');

/**
 * Returns a function that gives each next line of a ledger, after the entry `last` or from the start.
 * `data` may be JSON text.
 */
export function chain(last = { seq: -1, hash: '0'.repeat(64) }) {
  let seq = last.seq + 1;
  let prev = last.hash;
  return (type, run, data, ts = '2026-12-25T10:00:00.000Z') => {
    const json = typeof data === 'string' ? data : JSON.stringify(data);
    const start = `{"seq":${seq++},"ts":"${ts}","type":"${type}"`;
    const hashed = `${start},"run":${JSON.stringify(run)},"data":${json},"prev":"${prev}"`;
    prev = sha256(hashed);
    return `${hashed},"hash":"${prev}"}\n`;
  };
}

/** A whole ledger, from [type, run, data] triples that follow `ledger.opened`. */
export function ledgerText(events, format = 1) {
  const line = chain();
  return [['ledger.opened', null, { format }], ...events].map((event) => line(...event)).join('');
}

/** The entries of a ledger, after checking every link. */
export function checkedEntries(text) {
  let prev = '0'.repeat(64);
  const lines = text.split('\n');
  if (lines.pop() !== '') throw new Error('the last line has no line feed');
  return lines.map((line, seq) => {
    const entry = JSON.parse(line);
    const hash = sha256(line.slice(0, line.lastIndexOf(',"hash":"')));
    if (entry.seq !== seq || entry.prev !== prev || entry.hash !== hash) {
      throw new Error(`line ${seq + 1} does not verify`);
    }
    prev = hash;
    return entry;
  });
}

// Imports and exports files through the source, in this process.
import { expect } from 'vitest';
import { cost } from '../../projections/cost.js';
import { rollout } from '../../projections/rollout/rollout.js';
import { runs } from '../../projections/runs.js';
import { exportLedger } from '../../src/formats/export-ledger.js';
import { importFiles } from '../../src/formats/import-files.js';
import { errorOf, tempLedger } from './source.js';

/**
 * A `tempLedger` beside `files`, of which any object is written as JSON. Its methods take one name
 * or a list, and give messages with paths relative to the folder.
 */
export function ledgerBeside(files = {}) {
  const ledger = tempLedger();
  const relative = (text) => text.replaceAll(`${ledger.cwd}/`, '');
  const stored = () => ledger.exists('l.jsonl') && ledger.read('l.jsonl');
  const importAll = (names, options) =>
    importFiles([names].flat().map(ledger.path), ledger.file, options);
  const exportTo = (to, out, options) =>
    exportLedger(ledger.file, {
      to,
      out: ledger.path(out),
      onWarning: ledger.onWarning,
      ...options,
    });

  function put(name, value) {
    const isBytes = typeof value === 'string' || Buffer.isBuffer(value);
    ledger.write(name, isBytes ? value : JSON.stringify(value, null, 2));
    return name;
  }
  for (const [name, value] of Object.entries(files)) put(name, value);

  return {
    ...ledger,
    /** Writes a file, and returns its name. */
    put,
    /** Returns a summary for each file. */
    import: importAll,
    /** Imports, and returns the warnings, one on each line. */
    async importWarnings(names, options) {
      const warnings = [];
      await importAll(names, { ...options, onWarning: (message) => warnings.push(message) });
      return relative(warnings.join('\n'));
    },
    /** Expects an import to be refused and to write nothing. Returns the message and the hint. */
    async refusal(names, options) {
      const before = stored();
      const { code, message, hint = '' } = await errorOf(importAll(names, options));
      expect([code, stored()]).toEqual(['bad-input', before]);
      return relative(`${message}\n${hint}`);
    },
    /** Expects these imports to leave the ledger as it is. */
    async expectRepeatable(...imports) {
      const before = ledger.read('l.jsonl');
      for (const names of imports) await importAll(names);
      expect(ledger.read('l.jsonl')).toBe(before);
    },
    /** Exports to the file or folder `out`. Warnings are added to `warnings`. */
    export: exportTo,
    /** The text of an export that is a single file. */
    async exported(to, options) {
      await exportTo(to, 'exported', options);
      return ledger.read('exported');
    },
    rollout: () => ledger.emitted(rollout()),
    runs: (options) => ledger.project(runs(options)),
    cost: (options) => ledger.project(cost(options)),
  };
}

/** A `ledgerBeside` that holds these results and raw events. */
export async function ledgerOf(values) {
  const ledger = ledgerBeside();
  await ledger.append(values);
  return ledger;
}

/** The runs that one table gives in a new ledger. */
export async function tableRuns(content, options, name = 'results.csv') {
  const ledger = ledgerBeside({ [name]: content });
  await ledger.import(name, options);
  return ledger.runs();
}

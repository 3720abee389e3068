/** `replay run`. */
import { existsSync } from 'node:fs';
import { badInput } from '../../../ledgers/errors.js';
import { shellQuote } from '../../../ledgers/shell-quote.js';
import type { FleetFlags } from '../../fleet/coordinator/with-fleet.js';
import { outLedgerPath } from '../../formats/harness-kit/out-folder.js';
import { observeSweep, planRun, type RunOptions } from '../../run-sweep.js';
import type { SweepStopped } from '../../runner/record-sweep.js';
import type { SweepOptions } from '../../runner/sweep-options.js';
import { dryRunDocument } from '../../ui/views/dry-run.js';
import { withTerminalHost } from '../terminal/host.js';
import { printResult, warn, type ResultFormat } from '../terminal/output.js';
import { conclude } from './conclude.js';
import { resumeCommand } from './resume-command.js';

export interface RunFlags extends SweepOptions, FleetFlags {
  dryRun?: boolean;
  format?: ResultFormat;
  /** These four are the other harnesses' spellings. */
  suite?: string;
  reps?: number;
  mode?: 'live' | 'dry-run';
  rescore?: string;
  /** Taken only to say where it belongs. */
  gate?: string;
}

/** Translates the other harnesses' flags into the library's options. */
function optionsOf(given: RunFlags, path: string | undefined): RunOptions {
  if (given.suite !== undefined && path !== undefined) {
    throw badInput(`both ${path} and --suite are given`, 'Name one.');
  }
  if (given.rescore !== undefined) {
    const [ledger, suite] = [outLedgerPath(given.rescore), given.suite ?? path ?? 'SUITE'];
    const importing = existsSync(ledger)
      ? ''
      : `${shellQuote(['replay', 'import', given.rescore, '--into', ledger])} && `;
    throw badInput(
      'rescoring is a command of its own',
      importing +
        shellQuote(['replay', 'rescore', ledger, suite, '--target', given.target ?? 'DIR']),
    );
  }
  if (given.gate !== undefined) {
    throw badInput(
      '--gate applies to a report',
      `Run the sweep without it, and then: ${shellQuote(['replay', 'LEDGER', '--gate', given.gate])}`,
    );
  }
  const { suite, reps, mode, rescore, gate, format, ...options } = given;
  return { ...options, seeds: given.seeds ?? reps, dryRun: given.dryRun ?? mode === 'dry-run' };
}

export async function run(path: string | undefined, flags: RunFlags): Promise<void> {
  const [sweep, options] = [path ?? flags.suite, optionsOf(flags, path)];
  if (options.dryRun) {
    const plan = await planRun(sweep, { ...options, onWarning: warn });
    return printResult(plan, dryRunDocument, flags.format);
  }

  const { state, stopped } = await withTerminalHost(
    async ({ log, signal, onOpen, onEntry, onState }, progress) => {
      let stopped: SweepStopped | undefined;
      await observeSweep(
        sweep,
        {
          ...{ ...options, signal, onOpen },
          resumeCommand: resumeCommand(),
          onNotice: log.notice,
          onWarning: log.warn,
          onStop: (given) => (stopped = given),
        },
        onState,
      )
        .forEach(onEntry)
        .catch((error: unknown) => {
          // An error after the stop repeats what the stop or a notice already says.
          if (!stopped) throw error;
          process.exitCode = 1;
        });
      return { state: progress.state, stopped };
    },
  );
  if (!stopped) return;
  const temporary = flags.checkpoint === false ? ['--ledger', stopped.ledger] : [];
  await conclude(state, stopped, resumeCommand(...temporary), flags);
}

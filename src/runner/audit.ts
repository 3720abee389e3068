/**
 * What happened in a sweep, what it cost, and what a resume would do. An audit reads as far as the hash
 * chain is intact, and takes no lock, so it cannot block a runner.
 */
import { MAX_INLINE_BYTES } from '../../ledgers/events/output-line.js';
import { DamageError } from '../../ledgers/reading/reader.js';
import { openSource, type Source } from '../../ledgers/reading/source.js';
import { auditOf } from '../../projections/audit.js';
import { schedulerProjection } from '../../projections/schedule/scheduler-state.js';
import { isRunnerAlive } from '../../projections/sweep/sweep-status.js';
import { callback, checkOptions } from '../../replay/check-options.js';
import { LedgerFold } from '../../replay/ledger-fold.js';
import { Pipeline } from '../../replay/pipeline.js';
import { logOf, type Log, type LogOptions } from '../system/log.js';
import { observe } from '../system/processes/observe.js';
import type { Audit } from '../ui/views/audit.js';
import { runsWithKeptWorkspaces } from './attempt/kept-workspace.js';

/**
 * Reads an entry's timestamp straight from the file. The last entry is usually agent output, which
 * no fold parses.
 */
async function readEntryTime(
  { file, gzipped }: Source,
  seq: number,
  endOffset: number,
): Promise<string | undefined> {
  const length = gzipped ? 0 : Math.min(endOffset, 8 * MAX_INLINE_BYTES);
  const { buffer } = await file.read(Buffer.alloc(length), 0, length, endOffset - length);
  return new RegExp(`(?:^|\\n)\\{"seq":${seq},"ts":"([^"]*)"`).exec(buffer.toString('latin1'))?.[1];
}

async function readAudit(
  source: Source,
  { warn }: Log,
): Promise<{ audit: Audit; damage?: DamageError }> {
  const fold = new LedgerFold(new Pipeline({ schedule: schedulerProjection }));
  let lastParsedAt: string | null = null;
  const damage = await fold
    .read(source, { onBatch: ({ entries }) => (lastParsedAt = entries.at(-1)?.ts ?? lastParsedAt) })
    .catch((error: unknown) => {
      if (error instanceof DamageError) return error;
      throw error;
    });
  fold.pipeline.warnings.forEach(warn);
  const state = fold.results().schedule;
  const { head, entries, offset } = fold.position;
  const runner = state.runner?.data.process;
  const observed = observe(state.sweep, {
    ledger: source.path,
    openImport: fold.pipeline.openImport,
    isDamaged: Boolean(damage),
  });
  const audit: Audit = {
    head,
    entries,
    chain: { holds: !damage, problem: damage?.message ?? null, tornBytes: fold.tornBytes },
    lastEntryAt: (await readEntryTime(source, entries - 1, offset)) ?? lastParsedAt,
    runner: runner
      ? { alive: isRunnerAlive(state.sweep, observed), host: runner.host, pid: runner.pid }
      : null,
    ...auditOf(state, observed, damage ? undefined : await runsWithKeptWorkspaces(source, state)),
  };
  return { audit, damage: damage ?? undefined };
}

/** Like `audit`, but also returns the error that describes any damage. */
export async function auditLedger(ledger: string, log: Log) {
  const source = await openSource(ledger);
  return readAudit(source, log).finally(() => source.file.close());
}

/** Damage is no error here: `chain` says where it is, and the rest covers the entries before it. */
export async function audit(
  ledger: string,
  options: Pick<LogOptions, 'onWarning'> = {},
): Promise<Audit> {
  checkOptions('audit', options, { onWarning: callback });
  return (await auditLedger(ledger, logOf(options))).audit;
}

/** `replay amend`. */
import { amendmentsOf, type Change } from '../../../projections/sweep/amendments.js';
import { amendLedger } from '../../record/amend.js';
import { amendingDocument } from '../../ui/views/amending.js';
import { printResult, warn, type ResultFormat } from '../terminal/output.js';

export interface AmendFlags {
  excludeTask?: string[];
  excludeArm?: string[];
  pass?: string[];
  fail?: string[];
  undo?: boolean;
  reason: string;
  wait?: number;
  format?: ResultFormat;
}

export async function amend(ledger: string, flags: AmendFlags): Promise<void> {
  const { reason, undo } = flags;
  const changesOf = (action: Change['action'], targets: string[] = []) =>
    targets.map((target) => ({ action, target }));
  const changes = [
    ...changesOf('exclude-task', flags.excludeTask),
    ...changesOf('exclude-arm', flags.excludeArm),
    ...changesOf('pass', flags.pass),
    ...changesOf('fail', flags.fail),
  ];
  const outcome = await amendLedger(
    ledger,
    { changes, reason, undo },
    { waitSeconds: flags.wait, onWarning: warn },
  );
  await printResult(
    { head: outcome.head, amendments: amendmentsOf(outcome.after) },
    () => amendingDocument(outcome),
    flags.format,
  );
}

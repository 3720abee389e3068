/** Opens a ledger for a sweep or an improvement loop, with everything that subscribes to it. */
import { Subject } from 'rxjs';
import type { Entry } from '../../ledgers/events/events.js';
import type { Redact } from '../../ledgers/events/redact.js';
import type { SchedulerState } from '../../projections/schedule/scheduler-state.js';
import type { RunnerHost } from './context/context.js';
import type { LedgerSubscriber } from './context/entry-publisher.js';
import { RunnerLedger } from './context/runner-ledger.js';
import { RolloutFile } from './rollout/rollout-file.js';
import type { SweepEnding } from './session.js';

export interface LedgerHost extends RunnerHost, LedgerSubscriber {
  /** Called between the stored entries and the new ones. */
  onOpen?: (ledgerPath: string) => void;
}

export interface LedgerRequest {
  path: string;
  redact: Redact;
  /** A rollout file to keep up to date. */
  rollout?: string;
  /** May refuse the ledger by throwing, before the rollout file is touched. */
  check: (state: SchedulerState) => unknown;
}

/** Runs `work` while holding the ledger's lock. */
export async function withOpenLedger(
  { path, redact, rollout: rolloutPath, check }: LedgerRequest,
  { log, onEntry, onState, onOpen, output }: LedgerHost,
  work: (ledger: RunnerLedger) => Promise<SweepEnding>,
) {
  const entries = new Subject<Entry>();
  entries.subscribe(onEntry);
  const ledger = await RunnerLedger.open(path, redact, log, {
    output,
    onState,
    onEntry: (entry) => entries.next(entry),
  });
  const rollout = rolloutPath ? new RolloutFile(rolloutPath, path, log) : null;
  let ending: SweepEnding;
  try {
    await check(ledger.state);
    await rollout?.start(entries);
    onOpen?.(path);
    ending = await work(ledger);
  } finally {
    await rollout?.close();
    await ledger.close();
  }
  return {
    ending,
    state: ledger.state,
    tip: ledger.tip,
    isRolloutBehind: rollout?.isBehind ?? false,
  };
}

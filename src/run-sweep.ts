/** `runSweep`: a sweep as an Observable. It joins the runner to the fleet, so it lies above both. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { cloneDeep, isFunction, mapValues } from 'es-toolkit';
import { defer, Observable, tap } from 'rxjs';
import * as z from 'zod/mini';
import { badInput, fileError, messageOf, ReplayError } from '../ledgers/errors.js';
import type { Entry } from '../ledgers/events/events.js';
import { requireWritingPlatform } from '../ledgers/writing/platform.js';
import { callback, checkOptions, type OptionSchemas } from '../replay/check-options.js';
import {
  FLEET_FLAG_SCHEMAS,
  requireNatsIfNeeded,
  withFleet,
  type FleetFlags,
} from './fleet/coordinator/with-fleet.js';
import type { SweepInput } from './formats/open-sweep.js';
import { EntryPublisher, type LedgerSubscriber } from './runner/context/entry-publisher.js';
import { trackUntilStopped, waitForStoppingRunners } from './runner/context/stopping.js';
import { planSweep, prepareSweep, requireStartable } from './runner/prepare-sweep.js';
import { recordSweep, type SweepStopped } from './runner/record-sweep.js';
import {
  requireConsistent,
  withImpliedOptions,
  SWEEP_OPTION_SCHEMAS,
  type SweepOptions,
} from './runner/sweep-options.js';
import { logOf, type LogOptions } from './system/log.js';
import { describeStop } from './ui/views/status.js';
import type { SweepPlan } from './ui/views/dry-run.js';

export interface RunOptions extends SweepOptions, FleetFlags, LogOptions {
  /** Stops the sweep as Ctrl-C does. The Observable completes once the runner has stopped. */
  signal?: AbortSignal;
  /** Also emit the agents' output, as `stream.event` entries. */
  output?: boolean;
  /** Launch and write nothing. `onPlan` is told what would run. */
  dryRun?: boolean;
  onPlan?: (plan: SweepPlan) => void;
  /** Called with the ledger's path, after the entries that were already there. */
  onOpen?: (ledger: string) => void;
  /** Called last, with why the sweep stopped, even if the ledger could not record that. */
  onStop?: (stopped: SweepStopped) => void;
}

const RUN_OPTION_SCHEMAS: OptionSchemas<RunOptions> = {
  ...SWEEP_OPTION_SCHEMAS,
  ...FLEET_FLAG_SCHEMAS,
  signal: z.instanceof(AbortSignal),
  output: z.boolean(),
  dryRun: z.boolean(),
  onPlan: callback,
  onOpen: callback,
  onStop: callback,
  onNotice: callback,
  onWarning: callback,
};

async function checkAndPrepare(sweep: SweepInput, options: RunOptions) {
  checkOptions('runSweep', options, RUN_OPTION_SCHEMAS);
  requireNatsIfNeeded(options);
  requireConsistent(options);
  if (options.onPlan && !options.dryRun) {
    throw badInput('onPlan is only for a dry run', 'Add `dryRun: true`.');
  }
  if (options.detect !== undefined && !options.dryRun) {
    throw badInput('--detect sizes a sweep before it is run', 'Add --dry-run.');
  }
  if (!options.dryRun) await requireWritingPlatform();
  await waitForStoppingRunners();
  return prepareSweep(sweep, options, logOf(options));
}

/** A dry run that gives only its plan, and none of the ledger's entries. */
export async function planRun(sweep: SweepInput, given: RunOptions): Promise<SweepPlan> {
  const options = withImpliedOptions(given);
  return planSweep(
    await checkAndPrepare(sweep, { ...options, dryRun: true }),
    options,
    logOf(options),
  );
}

async function execute(
  sweep: SweepInput,
  given: RunOptions,
  signal: AbortSignal,
  { onEntry, onState }: Omit<LedgerSubscriber, 'output'>,
): Promise<void> {
  const options = withImpliedOptions(given);
  const prepared = await checkAndPrepare(sweep, options);
  const { output, onOpen } = options;
  const log = logOf(options);
  if (options.dryRun) {
    const plan = await planSweep(prepared, options, log);
    options.onPlan?.(plan);
    if (prepared.resumedPath === null) return;
    return new EntryPublisher(prepared.resumedPath, { onEntry, output }, log).publishFile();
  }

  await requireStartable(prepared, options, log);
  const outcome = await withFleet(options, prepared.experiment, log, async (connect) =>
    // A sweep that is stopped before it begins creates no ledger, and moves none aside.
    signal.aborted && prepared.resumedPath === null
      ? null
      : recordSweep(prepared, options, { log, signal, onEntry, onState, output, onOpen }, connect),
  );
  if (!outcome) return;
  const { stopped, isRolloutBehind } = outcome;
  options.onStop?.(stopped);
  if (stopped.reason === 'failed') {
    throw new ReplayError(
      'write-failed',
      describeStop(stopped),
      'Remove the cause, and run the sweep again to resume it.',
    );
  }
  if (isRolloutBehind) {
    throw new ReplayError(
      'write-failed',
      `${options.rollout ?? ''} is not up to date`,
      `${stopped.ledger} has every line. Run the sweep again to rewrite the file.`,
    );
  }
}

/** The callbacks of the options, changed so that a failure in one goes to `fail` and not into the runner. */
function guardCallbacks(options: RunOptions, fail: (error: unknown) => void): RunOptions {
  const guard = (call: (value: unknown) => unknown) => (value: unknown) => {
    try {
      Promise.resolve(call(value)).catch(fail);
    } catch (error) {
      fail(error);
    }
  };
  return mapValues(options, (value) =>
    isFunction(value) ? guard(value as (given: unknown) => unknown) : value,
  ) as RunOptions;
}

/** `runSweep` for a caller that changes neither its folder nor the arguments, and subscribes once. */
export function observeSweep(
  sweep: SweepInput,
  given: RunOptions,
  onState?: LedgerSubscriber['onState'],
): Observable<Entry> {
  return new Observable((subscriber) => {
    const options = guardCallbacks(given, (error) => subscriber.error(error));
    const unsubscribed = new AbortController();
    const signals = [unsubscribed.signal, options.signal].filter(
      (each) => each instanceof AbortSignal,
    );
    const running = execute(sweep, options, AbortSignal.any(signals), {
      onEntry: (entry) => subscriber.next(entry),
      onState,
    }).then(
      () => subscriber.complete(),
      (error: unknown) => {
        // After an unsubscribe there is no subscriber left to tell.
        if (subscriber.closed) options.onWarning?.(messageOf(error));
        else subscriber.error(fileError(error, 'go on'));
      },
    );
    return () => {
      unsubscribed.abort();
      trackUntilStopped(running);
    };
  });
}

const PATH_OPTIONS = ['ledger', 'rollout', 'out', 'folder'];
/** For these, false means the same as leaving them out. */
const FLAGS_OF_SOME_SWEEPS = ['sanitize', 'allowLeaks', 'allowUnsent'];

/** A copy of the options that no later change to them, or to the current folder, can affect. */
function pinned(options: RunOptions): RunOptions {
  return mapValues({ folder: '.', ...options }, (value, key) => {
    if (PATH_OPTIONS.includes(key) && typeof value === 'string' && !/^-?$/.test(value)) {
      return resolve(value);
    }
    if (FLAGS_OF_SOME_SWEEPS.includes(key) && value === false) return undefined;
    return value instanceof AbortSignal ? value : cloneDeep(value);
  }) as RunOptions;
}

/**
 * Runs or resumes a sweep, given the path of its file or what the file would hold. A subscriber is
 * given the ledger's entries: those already there, then each new one once it is synced. It completes
 * when the sweep stops, and unsubscribing stops the sweep as Ctrl-C does. Subscribing again resumes.
 */
export function runSweep(given: SweepInput, givenOptions: RunOptions = {}): Observable<Entry> {
  const sweep = typeof given === 'string' ? resolve(given) : cloneDeep(given);
  const options = pinned(givenOptions);
  let openedLedger: string | undefined;
  let isRunning = false;
  function onOpen(ledger: string): unknown {
    openedLedger = ledger;
    return options.onOpen?.(ledger);
  }
  return defer(() => {
    if (isRunning) {
      throw new ReplayError(
        'locked',
        'this sweep is running already',
        'For several subscribers, use share().',
      );
    }
    isRunning = true;
    // Starting afresh, or in another temporary ledger, would pay for the same runs again.
    const isTemporary = options.checkpoint === false;
    const resuming =
      openedLedger !== undefined && existsSync(openedLedger)
        ? { fresh: false, ...(isTemporary && { checkpoint: true, ledger: openedLedger }) }
        : {};
    const end = () => (isRunning = false);
    return observeSweep(sweep, { ...options, ...resuming, onOpen }).pipe(
      tap({ complete: end, error: end, unsubscribe: end }),
    );
  });
}

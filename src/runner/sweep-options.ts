/** The options of a sweep that the runner itself uses. They are `replay run`'s flags in camel case. */
import * as z from 'zod/mini';
import { badInput } from '../../ledgers/errors.js';
import { name, positive } from '../../ledgers/events/fields.js';
import type { OptionSchemas } from '../../replay/check-options.js';
import { SUITE_FLAG_SCHEMAS, type SuiteFlags } from '../formats/base/suite.js';

export interface SweepOptions extends SuiteFlags {
  /** Where to record the sweep. The default is ledgers/NAME.jsonl beside the sweep file. */
  ledger?: string;
  /** What the paths of a sweep that is given as an object are relative to. */
  folder?: string;
  /** A rollout ledger to keep up to date. */
  rollout?: string;
  concurrency?: number;
  /** Move the ledger aside, and start again. */
  fresh?: boolean;
  /** False uses a temporary ledger, which is removed if the sweep finishes. */
  checkpoint?: boolean;
  /** False does not try each arm first. */
  preflight?: boolean;
  /** When a route is blocked, wait for it and go on. */
  wait?: boolean;
  /** Count results that were imported or appended as the sweep's own. */
  adopt?: boolean;
  /** Go on, although a guard has stopped the sweep. */
  acknowledge?: boolean;
  /** Run only this many tasks, the first in the random order. They count toward the whole sweep. */
  pilot?: number;
  /** In a dry run, say how many tasks it takes to detect a difference of this share. */
  detect?: number;
  /** Retire each arm once its comparisons are decided, and stop once all are. */
  stopWhenDecided?: boolean;
  /** Also give up a comparison that is unlikely to find a winner. Implies `stopWhenDecided`. */
  stopForFutility?: boolean;
  /** With `stopWhenDecided`, a difference within this share counts as decided too. */
  margin?: number;
  /** Have workers run and grade, through the NATS server at this address. */
  nats?: string;
  /** Give up the jobs that workers still hold. */
  abandonWorkers?: boolean;
  /** The command that resumes this sweep. It is recorded, and `audit` shows it. */
  resumeCommand?: string;
}

export const SWEEP_OPTION_SCHEMAS: OptionSchemas<SweepOptions> = {
  ledger: name,
  folder: name,
  rollout: name,
  concurrency: positive,
  fresh: z.boolean(),
  checkpoint: z.boolean(),
  preflight: z.boolean(),
  wait: z.boolean(),
  adopt: z.boolean(),
  acknowledge: z.boolean(),
  pilot: positive,
  detect: z.number().check(z.gt(0), z.lt(1)),
  stopWhenDecided: z.boolean(),
  stopForFutility: z.boolean(),
  margin: z.number().check(z.gt(0), z.lt(1)),
  nats: name,
  abandonWorkers: z.boolean(),
  resumeCommand: name,
  ...SUITE_FLAG_SCHEMAS,
};

export function withImpliedOptions<Options extends SweepOptions>(options: Options): Options {
  return options.stopForFutility
    ? { ...options, stopWhenDecided: options.stopWhenDecided ?? true }
    : options;
}

/** Refuses options that contradict each other. */
export function requireConsistent(options: SweepOptions): void {
  const { ledger, fresh, out, checkpoint, margin, stopWhenDecided, sanitize, allowLeaks } = options;
  if (margin !== undefined && !stopWhenDecided) {
    throw badInput('--margin says when to stop early', 'Add --stop-when-decided.');
  }
  const conflicts = {
    '`checkpoint: false` uses a temporary ledger, so it cannot go with `ledger`, `fresh` or `out`':
      checkpoint === false && (ledger ?? out ?? fresh),
    '`out` says where the ledger is, so it cannot go with `ledger` or `fresh`':
      out && (ledger ?? fresh),
    'a pilot is kept for the rest of its sweep, so `pilot` cannot go with `checkpoint: false`':
      checkpoint === false && options.pilot,
    '`stopForFutility` cannot go with `stopWhenDecided: false`':
      options.stopForFutility && !stopWhenDecided,
    '`sanitize` cannot go with `allowLeaks`': sanitize && allowLeaks,
  };
  const [conflict] = Object.entries(conflicts).find(([, applies]) => applies) ?? [];
  if (conflict) throw badInput(conflict, 'Leave one out.');
}

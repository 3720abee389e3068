import type { Observed } from '../../../projections/sweep/sweep-status.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';
import { isAlive } from './marks.js';

interface Reading {
  openImport: string | null;
  isDamaged?: boolean;
  /** Whether the file goes on after what was folded. It is asked once the process is seen to be gone. */
  hasMore?: () => boolean;
}

/** Adds to what a reader knows whether the command that last wrote the ledger is still alive. */
export function observe({ activity }: Sweep, { hasMore, ...reading }: Reading): Observed {
  const process = activity.writer?.process;
  const alive = process && !reading.openImport ? isAlive(process) : null;
  // The command may have recorded its end and exited since the file was read.
  return { ...reading, isAlive: alive === false && hasMore?.() ? null : alive };
}

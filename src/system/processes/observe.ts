import { cwd as currentFolder } from 'node:process';
import type { Observed } from '../../../projections/sweep/sweep-status.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';
import { isAlive } from './marks.js';
import { resumeCommandsOf } from './resume-commands.js';

interface Reading {
  /** The path that was read. */
  ledger: string;
  /** For a file that is read elsewhere: commands are for the folder in which the work was started. */
  isForFile?: boolean;
  openImport: string | null;
  isDamaged?: boolean;
  /** Whether the file goes on after what was folded. It is asked once the process is seen to be gone. */
  hasMore?: () => boolean;
}

/** Adds to what a reader knows whether the command that last wrote the ledger is still alive. */
export function observe(
  sweep: Sweep,
  { hasMore, ledger, isForFile, ...reading }: Reading,
): Observed {
  const process = sweep.activity.writer?.process;
  const alive = process && !reading.openImport ? isAlive(process) : null;
  const resumeCommands = resumeCommandsOf(sweep, ledger, isForFile ? null : currentFolder());
  // The command may have recorded its end and exited since the file was read.
  return { ...reading, resumeCommands, isAlive: alive === false && hasMore?.() ? null : alive };
}

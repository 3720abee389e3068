/**
 * Makes the recorded commands that resume a ledger's work fit the place where the ledger is read.
 * A command is recorded as it was typed. In another folder, or once the ledger has moved, its paths
 * could name a ledger that does not exist, and it would then pay for the whole sweep again.
 */
import { existsSync, realpathSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { shellQuote } from '../../../ledgers/shell-quote.js';
import type { Command } from '../../../projections/sweep/activity.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';

const realPath = (path: string) => (existsSync(path) ? realpathSync(path) : resolve(path));

/** A pipe or a compressed copy cannot be written to, so its original is the ledger to resume. */
function canBeResumed(ledger: string): boolean {
  return !ledger.endsWith('.gz') && statSync(ledger, { throwIfNoEntry: false })?.isFile() === true;
}

/** What a command records of where it was started. */
export function startingPlace(ledger: string): NonNullable<Command['startedIn']> {
  return { folder: process.cwd(), ledger: realPath(ledger) };
}

/** Null if the ledger has moved and the command has no --ledger flag to say so. */
function commandAt(
  { resume, startedIn }: Command,
  path: string,
  typedIn: string | null,
): string | null {
  if (resume === null || !startedIn) return resume;
  const ledger = realPath(canBeResumed(path) ? path : startedIn.ledger);
  const folder = typedIn ?? startedIn.folder;
  const hasMoved = ledger !== realPath(startedIn.ledger);
  if (hasMoved && !/^replay (run|evolve|certify) /.test(resume)) return null;

  const isInMovedProject =
    hasMoved && relative(folder, ledger) === relative(startedIn.folder, startedIn.ledger);
  const needsCd = folder !== startedIn.folder && !isInMovedProject && existsSync(startedIn.folder);
  return [
    ...(needsCd ? [`${shellQuote(['cd', startedIn.folder])} &&`] : []),
    resume,
    ...(hasMoved ? [shellQuote(['--ledger', ledger])] : []),
  ].join(' ');
}

/**
 * By the `seq` of each command's start. `typedIn` is the folder that they are for, or null for the
 * one in which each was started.
 */
export function resumeCommandsOf({ activity }: Sweep, ledger: string, typedIn: string | null) {
  const commands = [...activity.runners, ...activity.unfinishedRescores.values()];
  return Object.fromEntries(
    commands.map((command) => [command.seq, commandAt(command, ledger, typedIn)]),
  );
}

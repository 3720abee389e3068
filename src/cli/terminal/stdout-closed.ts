/** Detects that stdout's reader has gone, without waiting for a write to fail. */
import { spawn } from 'node:child_process';
import { fstatSync, writeSync } from 'node:fs';
import { EMPTY, filter, interval, Observable } from 'rxjs';
import { systemCode } from '../../../ledgers/errors.js';

const CHECK_MS = 500;

function isClosed(): boolean {
  try {
    writeSync(1, Buffer.alloc(0));
    return false;
  } catch (error) {
    return systemCode(error) === 'EPIPE';
  }
}

/**
 * Emits when stdout is closed. For a socket, an empty write detects this. A pipe needs poll(2),
 * which Node lacks, so this spawns GNU tail, which dies of SIGPIPE when the reader goes. Without
 * GNU tail, the next write detects the closed pipe.
 */
export function watchStdoutClosed(): Observable<unknown> {
  const output = fstatSync(1);
  if (output.isSocket()) return interval(CHECK_MS).pipe(filter(isClosed));
  if (!output.isFIFO()) return EMPTY;
  return new Observable((subscriber) => {
    const args = ['-f', '-s', String(CHECK_MS / 1000), `--pid=${process.pid}`, '/dev/null'];
    const watcher = spawn('tail', args, { stdio: ['ignore', 'inherit', 'ignore'] })
      .on('error', () => undefined)
      .on('exit', (_, signal) => signal === 'SIGPIPE' && subscriber.next(signal));
    return () => watcher.kill();
  });
}

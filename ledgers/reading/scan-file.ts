/** Scans a plain file, on several threads when it is large, and yields the scans in order. */
import { availableParallelism } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { rangeCount, RangeQueue, rangeScanner, type RangeJob } from './ranges.js';
import type { Scan, ScanRequest } from './scan.js';

/** A thread takes about as long to start as this many bytes take to scan. */
const BYTES_PER_THREAD = 32 * 1024 * 1024;
const MAX_THREADS = 4;

/**
 * How many ranges may be scanned ahead of the consumer. The window is smaller when output lines are
 * kept, because they take most of the memory.
 */
function windowFor({ types, except = [], thorough }: ScanRequest): number {
  const keepsOutput = types.includes('stream.event') || types.includes('*');
  return thorough || (keepsOutput && !except.includes('stream.event')) ? 8 : 48;
}

export function threadsFor(bytes: number): number {
  return Math.min(availableParallelism(), MAX_THREADS, Math.ceil(bytes / BYTES_PER_THREAD));
}

export async function* scanFile(job: RangeJob, threads: number): AsyncGenerator<Scan> {
  const count = rangeCount(job);
  const queue = new RangeQueue();
  const scanRange = rangeScanner(job);
  const scans = new Map<number, Scan | null>();
  const failures: Error[] = [];
  let wake = (): void => undefined;

  const helperThreads = Array.from({ length: threads - 1 }, () =>
    new Worker(new URL('./scan-worker.cjs', import.meta.url), {
      workerData: { job, memory: queue.memory },
      execArgv: [],
    })
      .on('message', ([index, scan]: [number, Scan | null]) => {
        scans.set(index, scan);
        wake();
      })
      .on('error', (error) => {
        failures.push(error);
        wake();
      }),
  );

  try {
    for (let next = 0; next < count; next++) {
      queue.allowUpTo(Math.min(count, next + windowFor(job.request)));
      while (!scans.has(next)) {
        if (failures[0]) throw failures[0];
        const claimed = queue.take();
        if (claimed === null) await new Promise<void>((resolve) => (wake = resolve));
        else {
          scans.set(claimed, scanRange(claimed));
          await setImmediate();
        }
      }
      const scan = scans.get(next);
      scans.delete(next);
      if (scan) yield scan;
    }
  } finally {
    // The caller closes the descriptor next, so no thread may still be reading it.
    await Promise.all(helperThreads.map((thread) => thread.terminate()));
  }
}

/** Scans a plain file, on several threads when it is large, and yields the scans in order. */
import { availableParallelism } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { rangeCount, RangeQueue, rangeScanner, type RangeJob } from './ranges.js';
import type { Scan } from './scan.js';

/** A thread takes about as long to start as this many bytes take to scan. */
const BYTES_PER_THREAD = 32 * 1024 * 1024;
const MAX_THREADS = 4;
const [NARROW_WINDOW, WIDE_WINDOW] = [8, 48];

/**
 * How many ranges may be scanned ahead of the consumer. A scan that keeps much of its range takes
 * much memory, and takes longer to consume than to make, so few of those are needed.
 */
function windowAfter({ selected, lines }: Scan, rangeBytes: number): number {
  const keptBytes = selected.reduce((sum, text) => sum + text.length, lines?.length ?? 0);
  return keptBytes > rangeBytes / 8 ? NARROW_WINDOW : WIDE_WINDOW;
}

export function threadsFor(bytes: number): number {
  return Math.min(availableParallelism(), MAX_THREADS, Math.ceil(bytes / BYTES_PER_THREAD));
}

/**
 * A thread that scans ranges. Its scans wait in a port, outside the heap, until they are asked for.
 * The garbage collector would otherwise copy each of their lines twice before it is used.
 */
function startHelper(job: RangeJob, queue: RangeQueue) {
  const { port1: inbox, port2: outbox } = new MessageChannel();
  const thread = new Worker(new URL('./scan-worker.cjs', import.meta.url), {
    workerData: { job, memory: queue.memory, outbox },
    transferList: [outbox],
    execArgv: [],
  });
  const receive = () => receiveMessageOnPort(inbox)?.message as [number, Scan | null] | undefined;
  const stop = () => thread.terminate().finally(() => inbox.close());
  return { thread, receive, stop };
}

export async function* scanFile(job: RangeJob, threads: number): AsyncGenerator<Scan> {
  const count = rangeCount(job);
  const queue = new RangeQueue();
  const scanRange = rangeScanner(job);
  const scans = new Map<number, Scan | null>();
  const failures: Error[] = [];
  let wake = (): void => undefined;

  const helpers = Array.from({ length: threads - 1 }, () => startHelper(job, queue));
  for (const { thread } of helpers) {
    thread.on('message', () => wake());
    thread.on('error', (error) => {
      failures.push(error);
      wake();
    });
  }

  /** Gets one more scan, from a helper if one is ready, or else by making it. */
  function nextScan(): [number, Scan | null] | undefined {
    for (const { receive } of helpers) {
      const received = receive();
      if (received) return received;
    }
    const claimed = queue.take();
    return claimed === null ? undefined : [claimed, scanRange(claimed)];
  }

  try {
    let [window, limit] = [NARROW_WINDOW, 0];
    for (let next = 0; next < count; next++) {
      limit = Math.min(count, Math.max(limit, next + window));
      queue.allowUpTo(limit);
      while (!scans.has(next)) {
        if (failures[0]) throw failures[0];
        const made = nextScan();
        if (made) scans.set(...made);
        // Either way, timers, signals and requests get their turn.
        await (made ? setImmediate() : new Promise<void>((resolve) => (wake = resolve)));
      }
      const scan = scans.get(next);
      scans.delete(next);
      if (!scan) continue;
      window = windowAfter(scan, job.rangeBytes);
      yield scan;
    }
  } finally {
    // The caller closes the descriptor next, so no thread may still be reading it.
    await Promise.all(helpers.map(({ stop }) => stop()));
  }
}

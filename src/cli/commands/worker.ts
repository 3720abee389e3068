/** `replay worker`. */
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { plural } from '../../../projections/base/format.js';
import { removeLoginFromEnvironment } from '../../fleet/login.js';
import { NatsLink } from '../../fleet/nats-link.js';
import { DEFAULT_QUEUE, type NatsFlags } from '../../fleet/options.js';
import { BlobCache, defaultCacheFolder } from '../../fleet/worker/blob-cache.js';
import { Worker } from '../../fleet/worker/worker.js';
import { printNotice, stderrLog } from '../terminal/output.js';
import { onSignals, signalExitCode } from '../terminal/signals.js';

export interface WorkerFlags extends NatsFlags {
  nats: string;
  concurrency: number;
  name?: string;
  cache?: string;
}

export async function worker(flags: WorkerFlags): Promise<void> {
  const { name = `${hostname()}-${process.pid}`, queue = DEFAULT_QUEUE, concurrency } = flags;
  const cache = new BlobCache(resolve(flags.cache ?? defaultCacheFolder()));
  const link = await NatsLink.open(flags, `replay worker ${name}`, stderrLog);
  removeLoginFromEnvironment();
  try {
    const worker = new Worker(link, cache, { name, queue, concurrency });
    const stopListening = onSignals((signal, times) => {
      if (times > 2) process.exit(signalExitCode(signal));
      if (times > 1) {
        process.exitCode = signalExitCode(signal);
        return worker.interrupt(signal);
      }
      if (worker.activeJobCount > 0) {
        printNotice(
          `Finishing ${plural(worker.activeJobCount, 'job')}. A second signal interrupts.`,
        );
      }
      worker.drain();
    });
    printNotice(`worker ${name} takes ${plural(concurrency, 'run')} at a time from queue ${queue}`);
    await worker.work().finally(stopListening);
  } finally {
    await link.close();
  }
}

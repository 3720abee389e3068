/** A helper thread of `scanFile`. It scans ranges until it is terminated. */
import { parentPort, workerData } from 'node:worker_threads';
import { RangeQueue, rangeScanner, type RangeJob } from './ranges.js';

const { job, memory } = workerData as { job: RangeJob; memory: SharedArrayBuffer };
const queue = new RangeQueue(memory);
const scanRange = rangeScanner(job);

for (;;) {
  const index = queue.takeOrWait();
  parentPort?.postMessage([index, scanRange(index)]);
}

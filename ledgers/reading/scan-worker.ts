/** A helper thread of `scanFile`. It scans ranges until it is terminated. */
import { parentPort, workerData, type MessagePort } from 'node:worker_threads';
import { RangeQueue, rangeScanner, type RangeJob } from './ranges.js';

const { job, memory, outbox } = workerData as {
  job: RangeJob;
  memory: SharedArrayBuffer;
  outbox: MessagePort;
};
const queue = new RangeQueue(memory);
const scanRange = rangeScanner(job);

for (;;) {
  const index = queue.takeOrWait();
  outbox.postMessage([index, scanRange(index)]);
  // Nothing listens on the other port, so this wakes the main thread if it is waiting.
  parentPort?.postMessage(null);
}

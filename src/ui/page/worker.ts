/**
 * A Web Worker that folds the ledger off the UI thread, because a large sweep's report takes long
 * enough to freeze the page.
 */
import type { Update } from '../server/protocol.js';
import { DashboardModel, type Controls } from './dashboard-model.js';

/** A string is an `Update` as JSON. */
export type WorkerRequest = string | Controls;

/**
 * Idle for three times as long as each fold took. Live updates then use at most a quarter of a
 * core, leaving the rest to the running sweep.
 */
const IDLE_FACTOR = 3;
const MIN_IDLE_MS = 100;

const model = new DashboardModel();
let controls: Controls | undefined;
let timer: ReturnType<typeof setTimeout> | undefined;
let idleUntil = 0;

function postPageState(): void {
  timer = undefined;
  if (!controls || !model.isCaughtUp) return;
  const start = performance.now();
  postMessage(model.computePageState(controls));
  const end = performance.now();
  idleUntil = end + Math.max(MIN_IDLE_MS, (end - start) * IDLE_FACTOR);
}

// Requests that queue up during a fold are answered together.
addEventListener('message', ({ data }: MessageEvent<WorkerRequest>) => {
  if (typeof data === 'string') {
    model.add(JSON.parse(data) as Update);
    timer ??= setTimeout(postPageState, idleUntil - performance.now());
  } else {
    controls = data;
    clearTimeout(timer);
    timer = setTimeout(postPageState);
  }
});

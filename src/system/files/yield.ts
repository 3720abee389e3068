import { setImmediate } from 'node:timers/promises';

const YIELD_INTERVAL_MS = 20;
let lastYieldMs = 0;

/**
 * File operations here are synchronous, which is several times faster, so long loops must call this
 * to let other work run.
 */
export function yieldToEventLoop(): Promise<void> | undefined {
  if (performance.now() - lastYieldMs < YIELD_INTERVAL_MS) return undefined;
  return setImmediate().then(() => void (lastYieldMs = performance.now()));
}

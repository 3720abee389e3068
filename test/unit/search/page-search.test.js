import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { superviseSearch } from '../../../src/ui/server/page-search.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function supervised(cancel = new AbortController()) {
  const worker = { isRunning: false, cancel };
  worker.answer = superviseSearch((send) => {
    Object.assign(worker, { send, isRunning: true });
    return () => (worker.isRunning = false);
  }, cancel.signal);
  return worker;
}

it('lets a search take any time while it makes progress, and ends it once it does not', async () => {
  const worker = supervised();
  for (let step = 0; step < 100; step++) {
    worker.send(null);
    vi.advanceTimersByTime(9000);
  }
  expect(worker.isRunning).toBe(true);
  vi.advanceTimersByTime(1000);
  expect(worker.isRunning).toBe(false);
  expect(await worker.answer).toContain('without progress');
});

it('ends a worker that has answered or is cancelled, and starts none that is cancelled already', async () => {
  const [answered, cancelled] = [supervised(), supervised()];
  answered.send({ hits: [] });
  cancelled.cancel.abort();
  const late = supervised(cancelled.cancel);
  expect([answered, cancelled, late].map(({ isRunning }) => isRunning)).toEqual([
    false,
    false,
    false,
  ]);
  expect(await answered.answer).toEqual({ hits: [] });
});

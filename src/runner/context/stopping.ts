/**
 * Runners in this process that were unsubscribed from, and that still hold their ledger's lock while
 * their agents end. Their caller cannot tell when that is over, so the next writer waits for them.
 */
const stopping = new Set<Promise<unknown>>();

export function trackUntilStopped(runner: Promise<unknown>): void {
  const stopped: Promise<unknown> = Promise.allSettled([runner]).then(() =>
    stopping.delete(stopped),
  );
  stopping.add(stopped);
}

export async function waitForStoppingRunners(): Promise<void> {
  await Promise.all(stopping);
}

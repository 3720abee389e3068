/** Runs jobs concurrently. The first failure halts the others, and is thrown at the end. */
import { Halted, type Supervisor } from '../../system/processes/supervisor.js';

const POLL_MS = 250;

export class TaskGroup {
  private runningCount = 0;
  private readonly failures: unknown[] = [];
  private wake: () => void = () => undefined;

  constructor(private readonly supervisor: Supervisor) {}

  /**
   * Starts `work`, and removes `key` from `busy` when it ends. If `busy` is a Set, the key is added
   * here; if it is a Map, the caller must have added it.
   */
  start<Key>(busy: Set<Key> | Map<Key, unknown>, key: Key, work: () => Promise<void>): void {
    if (busy instanceof Set) busy.add(key);
    this.runningCount++;
    void work()
      .catch((error: unknown) => this.fail(error))
      .finally(() => {
        busy.delete(key);
        this.runningCount--;
        this.wake();
      });
  }

  /**
   * Runs `work` on each item, `concurrency` at a time. Starts no more once the supervisor is
   * halted.
   */
  async forEach<Item>(
    items: Iterable<Item>,
    concurrency: number,
    work: (item: Item) => Promise<void>,
  ): Promise<void> {
    for (const item of items) {
      while (this.runningCount >= concurrency) await this.waitForChange();
      if (this.supervisor.halted === null) this.start(new Set(), item, () => work(item));
    }
    await this.finish();
  }

  fail(error: unknown): void {
    if (error instanceof Halted) return;
    this.failures.push(error);
    this.supervisor.halt('a failure of the runner');
  }

  /** Resolves when a job ends or the polling interval has passed, whichever comes first. */
  waitForChange(): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, POLL_MS);
      this.wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  async finish(): Promise<void> {
    while (this.runningCount > 0) await this.waitForChange();
    if (this.failures.length > 0) throw this.failures[0];
  }
}

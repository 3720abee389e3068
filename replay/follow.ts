/** Follows a ledger while another process writes it. */
import { watch, type FSWatcher } from 'chokidar';
import { defer, Observable } from 'rxjs';
import { badInput } from '../ledgers/errors.js';
import { NotInLedgerError } from '../projections/sweep/selection.js';
import { Follower, type FollowOptions } from './follower.js';
import type { Projections, Results } from './pipeline.js';

/** The file is polled as well as watched, because some file systems never send change events. */
const POLL_MS = 1000;
/**
 * A missing file, whose folder may be missing too, cannot be watched, so it is polled more often.
 */
const ABSENT_POLL_MS = 100;

/**
 * Each time the follower has caught up with the file, calls `select` and emits its value unless
 * that is undefined. The next read waits for `select`, so a slow consumer skips states instead of
 * queueing them in memory.
 */
export function watchLedger<Named extends Projections, Value>(
  path: string,
  projections: Named,
  options: FollowOptions<Named>,
  select: (follower: Follower<Named>) => Value | undefined | Promise<Value | undefined>,
): Observable<Value> {
  if (path === '-') throw badInput('standard input cannot be followed', 'Name the file.');
  return new Observable((subscriber) => {
    const follower = new Follower(path, projections, options);
    let watched: { inode: number | null; watcher?: FSWatcher } = { inode: null };
    let [pendingSteps, isQueued] = [Promise.resolve(), false];
    let poll: NodeJS.Timeout | undefined;

    function updateWatchers(inode: number | null): void {
      clearTimeout(poll);
      if (!subscriber.closed)
        poll = setTimeout(scheduleStep, inode === null ? ABSENT_POLL_MS : POLL_MS);
      if (inode === watched.inode) return;
      void watched.watcher?.close();
      watched = { inode, watcher: inode === null ? undefined : watch(path) };
      watched.watcher?.on('all', scheduleStep).on('ready', scheduleStep).on('error', scheduleStep);
    }

    async function step(): Promise<void> {
      isQueued = false;
      if (!subscriber.closed) await follower.advance();
      if (subscriber.closed) return;
      updateWatchers(follower.inode);
      const value = await select(follower);
      if (value !== undefined) subscriber.next(value);
    }

    // All notifications that arrive during a step are merged into a single further step.
    function scheduleStep(): void {
      if (isQueued) return;
      isQueued = true;
      pendingSteps = pendingSteps.then(step).catch((error: unknown) => subscriber.error(error));
    }

    scheduleStep();
    return () => updateWatchers(null);
  });
}

/**
 * Returns a function that gives a follower's results if the head has changed since the previous
 * call. That function throws on damage.
 */
function changedResultsSelector<Named extends Projections>() {
  let lastHead: string | null = null;
  return (follower: Follower<Named>): Results<Named> | undefined => {
    const { fold, damage, inode } = follower;
    if (damage) throw damage;
    if (inode === null || fold.position.head === lastHead) return undefined;
    lastHead = fold.position.head;
    try {
      return fold.results();
    } catch (error) {
      if (!(error instanceof NotInLedgerError)) throw error;
      follower.warnWaiting(error.message);
      return undefined;
    }
  };
}

/**
 * Emits the projections' results now and after each change, reading only new bytes. Each emitted
 * value equals a replay of the same entries. The observable waits for a ledger that does not exist
 * yet, and never completes.
 */
export function follow<Named extends Projections>(
  path: string,
  projections: Named,
  options: FollowOptions<Named> = {},
): Observable<Results<Named>> {
  if (Object.values(projections).some(({ prepare }) => prepare)) {
    throw badInput('only projections that take one pass can be followed');
  }
  return defer(() => watchLedger(path, projections, options, changedResultsSelector()));
}

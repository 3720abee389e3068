/** Follows a ledger while another process writes it. */
import { watch } from 'chokidar';
import {
  concatMap,
  defer,
  distinctUntilChanged,
  filter,
  fromEvent,
  interval,
  merge,
  Observable,
  startWith,
  Subject,
  switchMap,
  tap,
} from 'rxjs';
import { badInput } from '../ledgers/errors.js';
import { NotInLedgerError } from '../projections/sweep/selection.js';
import { checkProjections } from './check-projection.js';
import { exhaustLatest } from './exhaust-latest.js';
import { Follower, type FollowOptions } from './follower.js';
import type { Projections, Results } from './pipeline.js';
import { snapshot } from './snapshot.js';

/** The file is polled as well as watched, because some file systems never send change events. */
const POLL_MS = 1000;
/**
 * A missing file, whose folder may be missing too, cannot be watched, so it is polled more often.
 */
const ABSENT_POLL_MS = 100;

/** Emits whenever the file may have changed. A notification only means "look again". */
function fileChanges(path: string): Observable<unknown> {
  const notifications = new Observable((subscriber) => {
    const watcher = watch(path);
    subscriber.add(() => void watcher.close());
    return merge(...['all', 'ready', 'error'].map((name) => fromEvent(watcher, name))).subscribe(
      subscriber,
    );
  });
  return merge(notifications, interval(POLL_MS));
}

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
  return defer(() => {
    const follower = new Follower(path, projections, options);
    const inodes = new Subject<number | null>();
    const catchUpAndSelect = () =>
      defer(() => follower.advance()).pipe(
        tap(() => inodes.next(follower.inode)),
        concatMap(async () => select(follower)),
      );
    return inodes.pipe(
      // A watcher stays with the file that it was opened on, so a replaced file needs a new one.
      distinctUntilChanged(),
      switchMap((inode) => (inode === null ? interval(ABSENT_POLL_MS) : fileChanges(path))),
      startWith(null),
      exhaustLatest(catchUpAndSelect),
      filter((value) => value !== undefined),
    );
  });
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
  const checked = checkProjections(projections);
  if (Object.values(checked).some(({ prepare }) => prepare)) {
    throw badInput('only projections that take one pass can be followed');
  }
  return defer(() => watchLedger(path, checked, options, (follower) => follower)).pipe(
    tap(({ damage }) => {
      if (damage) throw damage;
    }),
    filter(({ inode }) => inode !== null),
    distinctUntilChanged(Object.is, ({ fold }) => fold.position.head),
    concatMap((follower) => {
      try {
        return [snapshot(follower.fold.results())];
      } catch (error) {
        if (!(error instanceof NotInLedgerError)) throw error;
        follower.warnWaiting(error.message);
        return [];
      }
    }),
  );
}

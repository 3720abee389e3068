/** The RxJS operator that folds a stream of entries through a projection. */
import {
  concatMap,
  concatWith,
  defer,
  filter,
  identity,
  ignoreElements,
  sampleTime,
  tap,
  type OperatorFunction,
} from 'rxjs';
import * as z from 'zod/mini';
import { badInput } from '../ledgers/errors.js';
import type { Entry } from '../ledgers/events/events.js';
import { START } from '../ledgers/reading/reader.js';
import type { Projection, ReplayPosition } from '../projections/base/projection.js';
import { NotInLedgerError } from '../projections/sweep/selection.js';
import { callback, checkOptions } from './check-options.js';
import { checkLibraryProjection } from './check-projection.js';
import { Pipeline } from './pipeline.js';
import { snapshot } from './snapshot.js';

const OUTPUT = 'stream.event';

export interface ProjectOptions<Row = unknown> {
  /**
   * Also emit values along the way: after each entry that the projection reads, or with `everyMs`
   * at most that often.
   */
  live?: boolean | { everyMs: number };
  /** Called with each row that the projection emits. */
  onRow?: (row: Row) => void;
}

/** Folds entries that are all in memory, in as many passes as the projection takes. */
function foldAll(
  projection: Projection,
  entries: readonly Entry[],
  position: ReplayPosition,
  onRow?: (row: unknown) => void,
): unknown {
  const value = projection.prepare && foldAll(projection.prepare, entries, position);
  const pipeline = new Pipeline({ value: projection }, { value });
  for (const entry of entries) for (const { row } of pipeline.push([entry])) onRow?.(row);
  return pipeline.result('value', position);
}

/** Takes entries one at a time, and can give the projection's value after any of them. */
class EntryFold<Result> {
  position: ReplayPosition = START;
  private hasOutput = false;
  private readonly pipeline: Pipeline<{ value: Projection }> | null;
  /** A stream cannot be read twice, so a projection that takes two passes needs it kept. */
  private readonly kept: Entry[] = [];

  constructor(
    private readonly projection: Projection,
    private readonly onRow?: (row: unknown) => void,
  ) {
    this.pipeline = projection.prepare ? null : new Pipeline({ value: projection });
  }

  /** A value carries the head of its last entry, so it must not come from only a part of a ledger. */
  private requireInOrder({ seq }: Entry): void {
    const expected = this.position.entries;
    if (seq < expected || (expected === 0 && seq !== 0)) {
      throw badInput(
        `project needs a ledger's entries in order from the first, and was given entry ${seq} ${expected === 0 ? 'first' : `after entry ${expected - 1}`}`,
        'Subscribe before the first entry, and filter nothing out before project.',
      );
    }
    // A gap before any output line has come: the source leaves the output out.
    if (seq > expected && !this.hasOutput && this.projection.reads.includes(OUTPUT)) {
      throw badInput(
        "the projection reads agents' output, which these entries leave out",
        'Give runSweep the option `output: true`.',
      );
    }
  }

  push(entry: Entry): void {
    this.requireInOrder(entry);
    this.position = { head: entry.hash, entries: entry.seq + 1 };
    this.hasOutput ||= entry.type === OUTPUT;
    if (!this.pipeline) this.kept.push(entry);
    else for (const { row } of this.pipeline.push([entry])) this.onRow?.(row);
  }

  /** Whether this entry can have changed the value, apart from its head. */
  reads({ type }: Entry): boolean {
    return this.pipeline?.types.some((read) => read === type || read === '*') ?? false;
  }

  value(): Result {
    const { projection, pipeline, position } = this;
    const value = pipeline
      ? pipeline.result('value', position)
      : foldAll(projection, this.kept, position, this.onRow);
    return snapshot(value as Result);
  }

  /** Like `value`, but gives nothing while an arm, tag or scoring that was asked for is yet to come. */
  valueSoFar(): Result[] {
    try {
      return [this.value()];
    } catch (error) {
      if (error instanceof NotInLedgerError) return [];
      throw error;
    }
  }
}

/**
 * Folds entries, and emits the projection's value when they end. Each value equals a replay up to
 * the same entry, and never changes afterwards.
 */
export function project<Result, Row = unknown>(
  projection: Projection<unknown, Result, Row>,
  options: ProjectOptions<Row> = {},
): OperatorFunction<Entry, Result> {
  const checked: Projection = checkLibraryProjection(projection, 'the projection');
  checkOptions('project', options, {
    live: z.union(
      [z.boolean(), z.strictObject({ everyMs: z.number().check(z.positive()) })],
      'expected true, false or { everyMs: 500 }',
    ),
    onRow: callback,
  });
  const { live = false, onRow } = options;
  if (live && checked.prepare) {
    throw badInput('only a projection that takes one pass can be live', 'Leave `live` out.');
  }
  return (entries) =>
    defer(() => {
      const start = () => new EntryFold<Result>(checked, onRow as ProjectOptions['onRow']);
      let fold = start();
      let emittedAt: ReplayPosition | null = null;
      return entries.pipe(
        tap((entry) => {
          // After `retry` or `repeat`, the source gives the whole ledger again.
          if (entry.seq === 0 && fold.position.entries > 0) fold = start();
          fold.push(entry);
        }),
        live ? filter((entry) => fold.reads(entry)) : ignoreElements(),
        typeof live === 'object' ? sampleTime(live.everyMs) : identity,
        concatMap(() => fold.valueSoFar()),
        tap(() => (emittedAt = fold.position)),
        concatWith(defer(() => (emittedAt === fold.position ? [] : [fold.value()]))),
      );
    });
}

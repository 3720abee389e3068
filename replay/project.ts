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
  private count = 0;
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

  push(entry: Entry): void {
    this.position = { head: entry.hash, entries: entry.seq + 1 };
    this.count++;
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
    // Gaps in the sequence, and no output line: the source has left the output out.
    if (projection.reads.includes(OUTPUT) && !this.hasOutput && this.count < position.entries) {
      throw badInput(
        "the projection reads agents' output, which these entries leave out",
        'Give runSweep the option `output: true`.',
      );
    }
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
      const fold = new EntryFold<Result>(checked, onRow as ProjectOptions['onRow']);
      let emittedAt: ReplayPosition | null = null;
      return entries.pipe(
        tap((entry) => fold.push(entry)),
        live ? filter((entry) => fold.reads(entry)) : ignoreElements(),
        typeof live === 'object' ? sampleTime(live.everyMs) : identity,
        concatMap(() => fold.valueSoFar()),
        tap(() => (emittedAt = fold.position)),
        concatWith(defer(() => (emittedAt === fold.position ? [] : [fold.value()]))),
      );
    });
}

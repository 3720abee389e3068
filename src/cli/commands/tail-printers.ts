/** Prints the updates of each kind of projection to stdout for `replay tail`. */
import { sha256 } from '../../../ledgers/events/line.js';
import type { Projection } from '../../../projections/base/projection.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';
import type { Follower } from '../../../replay/follower.js';
import type { Projections } from '../../../replay/pipeline.js';
import { replayUnchecked } from '../../../replay/replay.js';
import { RolloutLines } from '../../../replay/rollout-lines.js';
import type { ProjectFlags } from './show-view.js';

export interface Sink {
  result(value: unknown): Promise<void>;
  row(value: unknown): Promise<void>;
  warn: (message: string) => void;
}

export type Printer = (
  follower: Follower<Projections>,
  sweep: Sweep,
  isLast: boolean,
) => Promise<void>;

/**
 * Replays the ledger on every change. The first pass sees the whole ledger, so any new entry may
 * change all the output of the second pass.
 */
function twoPassPrinter(projection: Projection, emits: boolean, sink: Sink): Printer {
  const printed: string[] = [];
  sink.warn('this projection takes two passes, so each change reads the whole ledger again');
  return async ({ path, fold: { position } }) => {
    let index = 0;
    const onRow = async ({ row }: { row: unknown }) => {
      const digest = sha256(JSON.stringify([row]));
      if (printed[index] !== digest) await sink.row(row);
      printed[index++] = digest;
    };
    const until = Math.max(0, position.entries - 1);
    const { projection: result } = await replayUnchecked(path, { projection }, { until, onRow });
    if (!emits) await sink.result(result);
  };
}

export function createPrinter(
  projection: Projection,
  emits: boolean,
  flags: ProjectFlags,
  sink: Sink,
): Printer {
  if (flags.project === 'rollout') {
    const lines = new RolloutLines(flags, sink.warn);
    return async (follower, sweep, isLast) => {
      for await (const run of lines.changedLines(sweep, follower, isLast)) {
        for (const line of run.lines) await sink.row(line);
      }
    };
  }
  if (projection.prepare) return twoPassPrinter(projection, emits, sink);
  // Rows have been printed as they were read.
  return async ({ fold: { pipeline, position } }) => {
    if (!emits) await sink.result(pipeline.result('result', position));
  };
}

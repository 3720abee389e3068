/** The loop that reads a ledger and folds it, for a replay, a follower, an index and an audit. */
import {
  readLedger,
  START,
  type Batch,
  type Position,
  type ReadOptions,
} from '../ledgers/reading/reader.js';
import type { Source } from '../ledgers/reading/source.js';
import { plural } from '../projections/base/format.js';
import { withBlobLines } from './blob-lines.js';
import type { EmittedRow, Pipeline, Projections, Results } from './pipeline.js';

export interface FoldOptions<Named extends Projections> extends Pick<
  ReadOptions,
  'until' | 'threads' | 'notesExtents'
> {
  /** Called with each emitted row. If it returns a promise, reading waits for that promise. */
  onRow?: (emitted: EmittedRow<Named>) => unknown;
  /** Called when the blob of an output line is missing. */
  onWarning?: (message: string) => void;
  /** Called with each batch once it is folded, and the position just before it. */
  onBatch?: (batch: Batch, before: Position) => void;
}

/** A set of projections, and how far into a ledger they have been folded. */
export class LedgerFold<Named extends Projections> {
  position: Position = START;
  tornBytes = 0;

  constructor(readonly pipeline: Pipeline<Named>) {}

  /**
   * Reads on from `position`. At damage it throws a DamageError, with everything before the damage
   * folded.
   */
  async read(source: Source, options: FoldOptions<Named> = {}): Promise<void> {
    const { onRow, onWarning = () => undefined, onBatch, ...range } = options;
    const { pipeline, position: from } = this;
    this.tornBytes = 0;
    for await (const batch of readLedger(source, { ...range, types: pipeline.types, from })) {
      for await (const entries of withBlobLines(source.path, batch.entries, onWarning)) {
        for (const emitted of pipeline.push(entries)) await onRow?.(emitted);
      }
      onBatch?.(batch, this.position);
      [this.position, this.tornBytes] = [batch.position, batch.tornBytes];
    }
  }

  results(): Results<Named> {
    return this.pipeline.results(this.position);
  }

  /** What to tell the user once reading has ended. `until` is the entry that they asked for. */
  warnings({ name }: Source, until = -1): string[] {
    const { position, tornBytes, pipeline } = this;
    const all = plural(position.entries, 'entry', 'entries');
    return [
      ...(position.entries <= until ? [`there is no entry ${until}; all ${all} were read`] : []),
      ...(tornBytes > 0 ? [tornTailWarning(name, tornBytes)] : []),
      ...pipeline.warnings,
    ];
  }
}

export function tornTailWarning(name: string, bytes: number): string {
  return (
    `${name} has a torn tail, ${plural(bytes, 'byte')} of an unfinished line, which is ignored; ` +
    'the next writer sets it aside'
  );
}

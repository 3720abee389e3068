import { openWriter, type Truncation } from '../../ledgers/writing/open.js';
import { plural } from '../../projections/base/format.js';
import type { Pipeline, Projections } from '../../replay/pipeline.js';

export interface WriteOptions {
  /** How long to wait for another writer to release the lock. The default is 0. */
  waitSeconds?: number;
  onWarning?: (message: string) => void;
}

export function describeTruncation({ kind, bytes, line, lines, path }: Truncation): string {
  const what =
    kind === 'damage'
      ? `the damage and all that followed it, ${plural(Math.max(1, lines), 'line')}`
      : `a torn tail, ${plural(bytes, 'byte')}`;
  return `cut off ${what} from line ${line} on, and kept that in ${path}`;
}

/** Opens a writer, folding the ledger in the pass that verifies it. Output lines are not parsed. */
export async function openAndFold<Named extends Projections>(
  path: string,
  pipeline: Pipeline<Named>,
  { waitSeconds, onWarning }: WriteOptions,
) {
  const { writer, cut } = await openWriter(path, {
    types: pipeline.types,
    except: ['stream.event'],
    waitSeconds,
    onEntries: (entries) => pipeline.push(entries),
  });
  if (cut) onWarning?.(describeTruncation(cut));
  return { writer, folded: pipeline.results(writer.tip) };
}

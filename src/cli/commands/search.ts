/** `replay search`: prints each hit as it is found, and then the share of each arm's runs. */
import { ReplayError } from '../../../ledgers/errors.js';
import { plural } from '../../../projections/base/format.js';
import type { SearchQuery } from '../../../projections/search/query.js';
import type { Hit } from '../../../projections/search/search.js';
import { searchLedger } from '../../search/search-ledger.js';
import { searchFormat, type SearchFormatName } from '../../ui/views/search-formats.js';
import { print, wantsColour, warn } from '../terminal/output.js';

export interface SearchFlags extends Omit<SearchQuery, 'pattern'> {
  until?: number;
  format?: SearchFormatName;
}

/** One write for each hit would take most of the time of a search with many. */
const WRITE_CHARACTERS = 2 ** 15;
/** A ledger without its blobs folder would otherwise warn about every run. */
const MAX_WARNINGS = 3;

export async function search(ledger: string, pattern: string, flags: SearchFlags): Promise<void> {
  const { until, format: formatName = 'text', ...options } = flags;
  const format = searchFormat(formatName, wantsColour());
  let hitCount = 0;
  async function printHits(hits: AsyncIterable<Hit>): Promise<void> {
    let text = '';
    for await (const hit of hits) {
      text += format.hit(hit, hitCount++ === 0);
      if (text.length < WRITE_CHARACTERS) continue;
      await print(text);
      text = '';
    }
    if (text !== '') await print(text);
  }

  const damagedRuns = new Set<string>();
  const summary = await searchLedger(
    ledger,
    { ...options, pattern },
    {
      until,
      warn,
      onRun: printHits,
      onLostBlob({ id }, { message }) {
        if (!damagedRuns.has(id) && damagedRuns.size < MAX_WARNINGS) warn(`run ${id}: ${message}`);
        damagedRuns.add(id);
      },
    },
  );
  await print(await format.end(summary, hitCount > 0));
  if (damagedRuns.size === 0) return;
  throw new ReplayError(
    'damage',
    `${plural(damagedRuns.size, 'run was', 'runs were')} searched only in part, because blobs are missing or altered`,
    'Name the ledger by its path, with its .blobs folder beside it. `replay verify` lists what is lost.',
  );
}

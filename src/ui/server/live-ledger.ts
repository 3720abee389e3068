/**
 * The server's latest view of a ledger. Any number of pages catch up with that view, each at its
 * own pace.
 */
import { openSource } from '../../../ledgers/reading/source.js';
import { wholeSweep } from '../../../projections/sweep/fold-sweep.js';
import { runUnderScoring } from '../../../projections/sweep/scoring-view.js';
import { watchLedger } from '../../../replay/follow.js';
import type { Log } from '../../system/log.js';
import { observe } from '../../system/processes/observe.js';
import { readCandidateDiff } from './candidate-diffs.js';
import { readRunDetails } from './details.js';
import { feed, serialiseUpdate } from './feed.js';
import { searchQueue } from './live-search.js';
import type { SearchAnswer, SearchRequest } from './page-search.js';
import type { CandidateDiff, ChainState, RunDetail } from './protocol.js';

const ENTRIES_PER_UPDATE = 2000;

const REPLACED_WARNING = 'the ledger was replaced or shortened, and was read again from its start';

const projections = { feed, wholeSweep };

export interface LedgerState {
  /** Append-only. The array is replaced when the ledger is read again from its start. */
  lines: readonly string[];
  count: number;
  chain: ChainState | null;
  loadDetail(run: string, scoring: string, until: number): Promise<RunDetail | undefined>;
  loadCandidateDiff(arm: string): Promise<CandidateDiff | undefined>;
  search(request: SearchRequest, signal: AbortSignal): Promise<SearchAnswer>;
}

/** Emits the ledger's state after each check of the file, whether or not it has changed. */
export function watchLedgerState(ledger: string, warn: Log['warn']) {
  let reportedDamage: string | undefined;
  const search = searchQueue();
  return watchLedger(ledger, projections, { onWarning: warn }, (follower): LedgerState => {
    const { fold, ranges, damage, inode, wasReplaced } = follower;
    const { pipeline, position, tornBytes } = fold;
    const results = fold.results();
    const { entries, head } = position;
    if (damage && damage.message !== reportedDamage) warn(damage.message);
    reportedDamage = damage?.message;
    const chain = {
      entries,
      head,
      tornBytes,
      damage: damage?.message ?? null,
      warnings: [...(wasReplaced ? [REPLACED_WARNING] : []), ...pipeline.warnings],
      observed: observe(results.wholeSweep, {
        ledger,
        openImport: pipeline.openImport,
        isDamaged: damage !== null,
        hasMore: () => follower.hasUnreadBytes,
      }),
    };
    return {
      lines: results.feed,
      count: results.feed.length,
      chain: inode === null ? null : chain,
      async loadCandidateDiff(arm) {
        const candidate = results.wholeSweep.loop?.candidates.get(arm);
        return candidate && (await readCandidateDiff(ledger, candidate));
      },
      // Stop at the last entry that verified, since the page shows nothing past damage either.
      search: ({ query, until }, signal) =>
        search({ ledger, query, until: Math.min(until ?? Infinity, entries - 1) }, signal),
      async loadDetail(id, scoring, until) {
        const sweep = results.wholeSweep;
        const run = sweep.runs.get(id);
        if (!run) return undefined;
        const source = await openSource(ledger);
        try {
          const indexed = { ledger, source, sweep, ranges, until: Math.min(until, entries - 1) };
          for await (const [, detail] of readRunDetails(indexed, [runUnderScoring(run, scoring)])) {
            return detail;
          }
          return undefined;
        } finally {
          await source.file.close();
        }
      },
    };
  });
}

/** Tracks what has been sent to one page. */
export class PageCursor {
  private lines: LedgerState['lines'] | null = null;
  private sent = 0;
  private chain = '';

  /** The next `Update` as JSON, or null if the page is up to date. */
  next({ lines, count, chain }: LedgerState): string | null {
    const reset = lines !== this.lines;
    if (reset) [this.lines, this.sent, this.chain] = [lines, 0, ''];
    const chainText = JSON.stringify(chain);
    if (this.sent === count && this.chain === chainText) return null;
    const entries = lines.slice(this.sent, Math.min(count, this.sent + ENTRIES_PER_UPDATE));
    this.sent += entries.length;
    if (this.sent < count) return serialiseUpdate(entries, { reset });
    this.chain = chainText;
    return serialiseUpdate(entries, { reset, chain });
  }
}

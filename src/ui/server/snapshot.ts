/** Packs a ledger into the page, to make a self-contained HTML file. */
import { deflateSync } from 'fflate';
import { groupBy } from '../../../projections/base/collections.js';
import { formatBytes, formatInteger } from '../../../projections/base/format.js';
import { gridOf, sortByDisagreement } from '../../../projections/dashboard/grid.js';
import { taskFilter, type SelectionOptions } from '../../../projections/sweep/selection.js';
import type { IndexedLedger } from '../../../replay/read-runs.js';
import type { Log } from '../../system/log.js';
import { readRunDetails } from './details.js';
import type { RunDetail } from './protocol.js';

/** So that the file still fits in an email. */
const MAX_DETAIL_BYTES = 12e6;

/**
 * Deflates to base64. Uses fflate because zlib's output depends on the machine, and a report must
 * be reproducible.
 */
export function packJson(json: string): string {
  return Buffer.from(deflateSync(Buffer.from(json))).toString('base64');
}

/**
 * Packs the details of as many whole tasks as fit, starting with the tasks on which the arms
 * disagree.
 */
export async function packDetails(
  indexed: IndexedLedger,
  scoring: string,
  selection: SelectionOptions,
  warn: Log['warn'],
) {
  const { sweep } = indexed;
  const runsByTask = groupBy(sweep.runs.values(), ({ cell }) => cell?.task);
  const { rows } = gridOf(sweep, scoring, taskFilter(sweep, selection));
  const runs = sortByDisagreement(rows).flatMap(({ task }) => runsByTask.get(task) ?? []);

  const packs: [string, string][] = [];
  const taskDetails: [string, RunDetail][] = [];
  let bytes = 0;
  for await (const [
    {
      id,
      start: { task },
    },
    detail,
  ] of readRunDetails(indexed, runs)) {
    if (taskDetails.push([id, detail]) < (runsByTask.get(task)?.length ?? 0)) continue;
    const pack = packJson(JSON.stringify(taskDetails.splice(0)));
    if ((bytes += pack.length) > MAX_DETAIL_BYTES) {
      warn(
        `the file has transcripts and diffs for ${formatInteger(packs.length)} of ${formatInteger(rows.length)} tasks, ` +
          `which keeps them to ${formatBytes(MAX_DETAIL_BYTES)}; choose others with --where, or see all with \`replay view\``,
      );
      break;
    }
    packs.push([task, pack]);
  }
  return packs;
}

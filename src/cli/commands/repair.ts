import { badInput } from '../../../ledgers/errors.js';
import { salvageLedger } from '../../../ledgers/salvage/salvage.js';
import { shellQuote } from '../../../ledgers/shell-quote.js';
import { formatList, plural } from '../../../projections/base/format.js';
import {
  describeContradiction,
  describeCutWork,
  describeLoss,
  type Repair,
} from '../../../projections/sweep/repairs.js';
import { describeTruncation } from '../../record/open-and-fold.js';
import { cutDamage } from '../../record/repair.js';
import { printable } from '../../ui/text/printable.js';
import { print, warn } from '../terminal/output.js';

const MAX_LOSSES_SHOWN = 20;

async function cut(ledger: string, waitSeconds?: number) {
  const { cut: done, ...tip } = await cutDamage(ledger, waitSeconds);
  if (!done) return { lines: ['Nothing to cut off.'], ...tip };
  const work = describeCutWork(done);
  const lines = [`Repaired: ${describeTruncation(done)}.`, ...describeContradiction(done)];
  if (work !== null) {
    lines.push(
      `That cut ${work}. Budgets still count the money, and a resume would pay for the runs again.`,
      `To get them back: ${shellQuote(['replay', 'repair', ledger, '--salvage'])}`,
    );
  }
  return { lines, ...tip };
}

function describeSalvage(record: Repair): string[] {
  const { kept = 0, lost = [], corrected = [], restored = [], file, head = '' } = record;
  const more = lost.length - MAX_LOSSES_SHOWN;
  return [
    `Salvaged: kept ${plural(kept, 'entry', 'entries')} in a new chain.`,
    ...restored.map((name) => `Restored what an earlier repair cut off, from ${name}.`),
    ...(corrected.length > 0
      ? [
          `Undid a changed byte, as its hash proves, in line ${formatList(corrected.map(String), 8)}.`,
        ]
      : []),
    ...lost.slice(0, MAX_LOSSES_SHOWN).map((loss) => `Lost ${describeLoss(loss)}.`),
    ...(more > 0 ? [`Lost ${more} more, which \`replay audit --format json\` lists.`] : []),
    ...(lost.some(({ why }) => why === 'not vouched for')
      ? [
          'A line that is not vouched for matches its own hash, but does not fit the chain. If it was edited, earlier lines that were rewritten together with it cannot be told from genuine ones.',
        ]
      : []),
    ...(lost.length === 0 ? ['Nothing was lost.'] : []),
    `The old file is now ${file}, and its head was ${head}.`,
  ];
}

async function salvage(ledger: string, waitSeconds?: number) {
  const { record, problems, ...tip } = await salvageLedger(ledger, waitSeconds);
  const unrestored = `what an earlier repair cut off cannot be restored: ${problems.join('; ')}`;
  if (problems.length > 0 && !record) {
    throw badInput(unrestored, 'A cut file must lie beside its ledger, as the repair left it.');
  }
  if (problems.length > 0) warn(unrestored);
  return { lines: record ? describeSalvage(record) : ['Nothing to salvage.'], ...tip };
}

export async function repair(
  ledger: string,
  flags: { wait?: number; salvage?: boolean },
): Promise<void> {
  const { lines, entries, head } = await (flags.salvage ? salvage : cut)(ledger, flags.wait);
  const all = [...lines, `Head ${head} (${plural(entries, 'entry', 'entries')})`];
  await print(`${all.map((line) => printable(line)).join('\n')}\n`);
}

import { openWriter } from '../../ledgers/open.js';
import { plural } from '../../projections/words.js';
import { print } from '../output.js';
import { describeTruncation } from '../record/open-folded.js';

export async function repair(ledger: string, flags: { wait?: number }): Promise<void> {
  // Every event type is parsed, so that anything `verify` would report as damage is cut off.
  const { writer, cut } = await openWriter(ledger, {
    types: ['*'],
    repair: true,
    waitSeconds: flags.wait,
  });
  await writer.close();
  const { entries, head } = writer.tip;
  const done = cut ? `Repaired: ${describeTruncation(cut)}` : 'Nothing to cut off';
  await print(`${done}.\nHead ${head} (${plural(entries, 'entry', 'entries')})\n`);
}

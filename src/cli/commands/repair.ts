import { openWriter } from '../../../ledgers/writing/open.js';
import { plural } from '../../../projections/base/format.js';
import { describeTruncation } from '../../record/open-and-fold.js';
import { print } from '../terminal/output.js';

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

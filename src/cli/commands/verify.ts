import { verify } from '../../../ledgers/reading/verify.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { tornTailWarning } from '../../../replay/ledger-fold.js';
import { print, warn } from '../terminal/output.js';

export async function verifyCommand(
  ledger: string,
  flags: { expect?: string; format?: string },
): Promise<void> {
  const verified = await verify(ledger, flags);
  const { entries, head, blobs, tornBytes, expectedAt, lacking } = verified;
  if (tornBytes > 0) warn(tornTailWarning(ledger, tornBytes));
  if (verified.uncheckedBlobs > 0) warn('its blobs were not checked; to check them, name the file');
  if (lacking.length > 0) {
    warn(`reading it requires ${formatList(lacking)}, which this version lacks`);
  }
  if (flags.format === 'json') return print(`${JSON.stringify(verified, null, 2)}\n`);

  const checked =
    plural(entries, 'entry', 'entries') + (blobs > 0 ? ` and ${plural(blobs, 'blob')}` : '');
  const expected = expectedAt === null ? '' : ` The expected hash is that of entry ${expectedAt}.`;
  return print(`OK: verified ${checked}.${expected}\nHead ${head}\n`);
}

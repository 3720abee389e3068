import { ReplayError } from '../../../ledgers/errors.js';
import { DamageError } from '../../../ledgers/reading/reader.js';
import { verify } from '../../../ledgers/reading/verify.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { tornTailWarning } from '../../../replay/ledger-fold.js';
import { print, warn } from '../terminal/output.js';

const printJson = (value: object) => print(`${JSON.stringify(value, null, 2)}\n`);

/** `line`, and the `entries` and `head` before it, are null unless the damage is in a line. */
function damageAsJson(error: ReplayError) {
  const { line = null, intact = null } = error instanceof DamageError ? error : {};
  const [entries, head] = [intact?.entries ?? null, intact?.head ?? null];
  return {
    ok: false,
    code: error.code,
    error: error.message,
    hint: error.hint,
    line,
    entries,
    head,
  };
}

export async function verifyCommand(
  ledger: string,
  flags: { expect?: string; format?: string },
): Promise<void> {
  const verified = await verify(ledger, flags).catch(async (error: unknown) => {
    const isDamage = error instanceof ReplayError && error.code === 'damage';
    if (isDamage && flags.format === 'json') await printJson(damageAsJson(error));
    throw error;
  });
  const { entries, head, blobs, tornBytes, expectedAt, lacking } = verified;
  if (tornBytes > 0) warn(tornTailWarning(ledger, tornBytes));
  if (verified.uncheckedBlobs > 0) warn('its blobs were not checked; to check them, name the file');
  if (lacking.length > 0) {
    warn(`reading it requires ${formatList(lacking)}, which this version lacks`);
  }
  if (flags.format === 'json') return printJson({ ok: true, ...verified });

  const checked =
    plural(entries, 'entry', 'entries') + (blobs > 0 ? ` and ${plural(blobs, 'blob')}` : '');
  const expected = expectedAt === null ? '' : ` The expected hash is that of entry ${expectedAt}.`;
  return print(`OK: verified ${checked}.${expected}\nHead ${head}\n`);
}

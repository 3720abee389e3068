import { createReadStream, statSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { constants, gunzipSync } from 'node:zlib';
import { OPENING_LINE } from '../events/line.js';
import { isGzip } from './source.js';

const SNIFF_BYTES = 4096;

/** Whether a file is a sweep ledger, gzipped or not, judging by its first bytes. */
export async function isLedgerFile(path: string): Promise<boolean> {
  try {
    if (!statSync(path).isFile()) return false;
    const start = await buffer(createReadStream(path, { end: SNIFF_BYTES }));
    const decompressed = isGzip(start)
      ? gunzipSync(start, { finishFlush: constants.Z_SYNC_FLUSH })
      : start;
    return OPENING_LINE.test(
      decompressed
        .toString('utf8', 0, SNIFF_BYTES)
        .replace(/^\ufeff/, '')
        .trimStart(),
    );
  } catch {
    return false;
  }
}

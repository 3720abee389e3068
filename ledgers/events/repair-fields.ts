/** The data of `ledger.repaired`. Like all event schemas, this may only become more permissive. */
import * as z from 'zod/mini';
import { count, maybeAmount, maybeCount, maybeName, maybeNames, name, sha256 } from './fields.js';
import { receipt } from './run-fields.js';

export const FORMER_HASH_KEY_LENGTH = 16;

const cutCharge = z.object({
  run: maybeName,
  name,
  reservedUsd: maybeAmount,
  reservedTokens: maybeAmount,
  receipt: z.nullish(receipt),
});

/** `why` is `damaged`, `invalid`, `not vouched for`, or `missing` for entries before that line. */
const loss = z.object({ line: count, why: name, type: maybeName, run: maybeName });

export const repair = z.object({
  kind: name,
  /** The file beside the ledger that keeps the cut bytes, or after a salvage the whole old file. */
  file: name,
  sha256,
  bytes: count,
  line: count,

  /** For a cut at damage, how many finished runs went with it, and the charges that did. */
  runs: maybeCount,
  charges: z.optional(z.array(cutCharge)),
  /** The last line before the cut, if the line that followed it names another hash. */
  contradicted: maybeCount,

  /** For a salvage, the head of the old file, and how many entries were kept. */
  head: z.optional(sha256),
  kept: maybeCount,
  lost: z.optional(z.array(loss)),
  /** The lines in which one changed byte was undone. */
  corrected: z.optional(z.array(count)),
  /** The files of earlier cuts whose entries are back. */
  restored: maybeNames,
  /**
   * Other ledgers know a run or an amendment by the hash of its entry. For each whose hash changed,
   * this has the old hash, keyed by the first digits of the new one.
   */
  formerHashes: z.optional(z.record(z.string(), sha256)),
});

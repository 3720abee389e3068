/**
 * A seal is an ordinary entry that holds the SHA-256 of the lines before it. A reader hashes those
 * lines in one call, which is much faster than one call a line. The seal also says where long
 * stretches of output lie, so that a reader which wants no output need not look at those lines.
 *
 * A file is divided into ranges of `RANGE_BYTES`, and a line belongs to the range in which it
 * starts. A writer makes the first line of each range a seal of the range before, so that a thread
 * can verify any range without knowing anything of the others.
 *
 * The lines are hashed as a writer stores them: each ends in one line feed, and none is blank. A
 * seal therefore stays true when a tool converts the file's line endings.
 */
export const SEAL = 'ledger.sealed';

/** Consecutive lines of output, with none just before or after. `start` counts from the first sealed byte. */
export type OutputStretch = [start: number, bytes: number, lines: number];

/** How many stretches a writer lists, apart from one that reaches into the next range. */
export const MAX_STRETCHES = 64;

/** No line of a seal is longer. */
export const MAX_SEAL_BYTES = 2048;

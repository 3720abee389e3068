/**
 * Parses the activation predicate: a candidate's own test of whether its change took effect in a
 * run.
 */
import * as z from 'zod/mini';
import { messageOf } from '../../ledgers/errors.js';
import { schemaProblem } from '../../ledgers/events/schema-problem.js';
import type { Proposal } from '../../projections/sweep/loop-state.js';
import { METADATA_FOLDER } from './commit.js';

export type Predicate = NonNullable<Proposal['predicate']>;

export const PREDICATE_FILE = `${METADATA_FOLDER}/activation.json`;
const MAX_BYTES = 64 * 1024;

const nonBlankText = z
  .string()
  .check(z.regex(/\S/, 'is blank'), z.regex(/^[^\0]*$/, 'holds a NUL'));
const schema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('grep'),
    description: nonBlankText,
    pattern: nonBlankText,
    files: z.optional(z.array(nonBlankText)),
  }),
  z.object({ kind: z.literal('script'), description: nonBlankText, script: nonBlankText }),
]);

/** Returns the predicate, or a message that says what is wrong with it. */
export function parsePredicate(content: Buffer | null): Predicate | string {
  if (content === null) return `${PREDICATE_FILE} is missing`;
  if (content.length > MAX_BYTES) return `${PREDICATE_FILE} is larger than 64 KiB`;
  try {
    const value: unknown = JSON.parse(new TextDecoder().decode(content));
    const problem = schemaProblem(schema, value);
    if (problem !== null) return `in ${PREDICATE_FILE}, ${problem}`;
    const predicate = schema.parse(value);
    if (predicate.kind === 'grep') new RegExp(predicate.pattern);
    return predicate;
  } catch (error) {
    return `${PREDICATE_FILE} does not parse: ${messageOf(error)}`;
  }
}

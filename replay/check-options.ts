/** Checks the options that a program passes to the library, as the command checks its flags. */
import { mapValues } from 'es-toolkit';
import * as z from 'zod/mini';
import { badInput } from '../ledgers/errors.js';
import { schemaProblem } from '../ledgers/events/schema-problem.js';
import { formatList } from '../projections/base/format.js';

export type OptionSchemas<Options> = Record<keyof Options, z.ZodMiniType>;

export const callback = z.custom((value) => typeof value === 'function', 'expected a function');

/** An unknown option is refused, because ignoring a misspelt `dryRun` would spend money. */
export function checkOptions<Options extends object>(
  caller: string,
  options: Options | undefined,
  schemas: OptionSchemas<Options>,
  required: readonly (keyof Options)[] = [],
): void {
  const shape = mapValues(schemas, (schema, key) =>
    required.includes(key) ? schema : z.optional(schema),
  );
  const problem = schemaProblem(z.strictObject(shape), options, 'options');
  if (problem === null) return;
  const names = Object.keys(schemas);
  throw badInput(`${caller}: ${problem}`, `Its options are ${formatList(names, names.length)}.`);
}

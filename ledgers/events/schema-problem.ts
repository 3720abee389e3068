import * as z from 'zod/mini';
import english from 'zod/v4/locales/en.js';

/** A compiled schema checks several times faster, but compiling costs as much as many checks. */
const COMPILED_AFTER_USES = 20;
const checkers = new Map<z.ZodMiniType, { uses: number; schema: z.ZodMiniType }>();

function isValid(schema: z.ZodMiniType, value: unknown): boolean {
  let checker = checkers.get(schema);
  if (!checker) checkers.set(schema, (checker = { uses: 0, schema }));
  if (++checker.uses === COMPILED_AFTER_USES) checker.schema = z.compile(schema);
  return z.validate(checker.schema, value);
}

/** Why a value does not fit a schema, or null when it does. */
export function schemaProblem(schema: z.ZodMiniType, value: unknown, root?: string): string | null {
  if (isValid(schema, value)) return null;
  const issues =
    schema.safeParse(value, { reportInput: true, error: english().localeError }).error?.issues ??
    [];
  const describe = (issue: z.core.$ZodIssue): string => {
    const field = [...(root ? [root] : []), ...issue.path.map(String)].join('.');
    if (issue.input === undefined) return `${field} is missing`;
    return `${field}: ${issue.message.replace(/^Invalid (input|option): /, '')}`;
  };
  return issues.slice(0, 3).map(describe).join('; ');
}

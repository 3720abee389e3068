/** Checks that a value can be stored as JSON and read back unchanged. */

/** jq, among others, gives up on deeper values. */
const MAX_DEPTH = 64;

export function isTooDeep(value: unknown, depthLeft = MAX_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depthLeft === 0 || Object.values(value).some((item) => isTooDeep(item, depthLeft - 1));
}

/** A parsed value takes about 100 bytes of memory, although its text may be a single byte. */
export const MAX_VALUES = 500_000;

/** Whether JSON text holds too many values to be parsed. */
export function isTooWide(text: string): boolean {
  if (text.length <= MAX_VALUES) return false;
  let values = 0;
  let isQuoted = false;
  for (let at = 0; at < text.length && values <= MAX_VALUES; at++) {
    const char = text[at];
    if (char === '"') isQuoted = !isQuoted;
    else if (isQuoted) at += Number(char === '\\');
    else if (char === ',' || char === '[' || char === '{') values++;
  }
  return values > MAX_VALUES;
}

/**
 * Replaces anything nested deeper than the limit with a placeholder, because serialising it could
 * overflow the stack.
 */
export function truncateDepth(value: unknown, depthLeft = MAX_DEPTH): unknown {
  if (typeof value !== 'object' || value === null || !isTooDeep(value, depthLeft)) return value;
  if (depthLeft === 0) return '[nested too deep]';
  if (Array.isArray(value)) return value.map((item: unknown) => truncateDepth(item, depthLeft - 1));
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, truncateDepth(item, depthLeft - 1)]),
  );
}

/** Why serialising would change a value, or null when it would not. */
export function valueProblem(value: unknown, path: string): string | null {
  const problem = isTooDeep(value)
    ? ` is nested more than ${MAX_DEPTH} deep`
    : roundTripProblem(value);
  return problem && path + problem;
}

/** Starts with the keys that lead to the fault. They are added on the way back, as most values have none. */
function roundTripProblem(value: unknown): string | null {
  if (typeof value === 'string') return null;
  if (typeof value === 'number') {
    if (!Number.isFinite(value)) return ' is not a finite number';
    const tooLarge = Number.isInteger(value) && !Number.isSafeInteger(value);
    return tooLarge ? ' is too large to be exact; send it as a string' : null;
  }
  if (['bigint', 'function', 'symbol'].includes(typeof value)) return ' is not JSON';
  if (typeof value !== 'object' || value === null) return null;

  const prototype: unknown = Object.getPrototypeOf(value);
  if (!Array.isArray(value) && prototype !== Object.prototype && prototype !== null) {
    return ' is not a plain object';
  }
  for (const key in value) {
    const problem = roundTripProblem((value as Record<string, unknown>)[key]);
    if (problem !== null) return `.${key}${problem}`;
  }
  return null;
}

/**
 * Limits on how much of an agent's output is held in memory, since an agent may print without end.
 */

/**
 * The limit for a run's own messages, and separately for its tool results. About eight million
 * tokens.
 */
export const TRANSCRIPT_BYTES = 32e6;
/** About what an object or a string takes beside its content. */
const OVERHEAD_BYTES = 32;

/**
 * This many characters are kept from each end of a long answer. The whole answer stays in the
 * stored output.
 */
export const KEPT_CHARACTERS = 2 ** 19;
export const TRUNCATION_MARK = '\n[…]\n';

export function truncateMiddle(answer: string): string {
  return answer.length <= 2 * KEPT_CHARACTERS + TRUNCATION_MARK.length
    ? answer
    : answer.slice(0, KEPT_CHARACTERS) + TRUNCATION_MARK + answer.slice(-KEPT_CHARACTERS);
}

/** Control characters, each of which takes six characters in JSON. */
const ESCAPED = /[^\t\n\r -\uffff]/;

function estimateTextBytes(text: string): number {
  let bytes = OVERHEAD_BYTES + text.length;
  for (let at = text.search(ESCAPED); at >= 0 && at < text.length; at++) {
    if (text.charCodeAt(at) < 0x20) bytes += 5;
  }
  return bytes;
}

/**
 * Roughly how many bytes a value takes, in memory or as JSON. With `seen`, an object that is shared
 * counts once.
 */
export function estimateBytes(value: unknown, seen?: Set<unknown>): number {
  if (typeof value === 'string') return estimateTextBytes(value);
  if (typeof value !== 'object' || value === null || seen?.has(value)) return 8;
  seen?.add(value);
  let bytes = OVERHEAD_BYTES;
  const add = (part: unknown, key: unknown) => {
    bytes +=
      estimateBytes(part, seen) + (typeof key === 'string' ? key.length : estimateBytes(key, seen));
  };
  if (value instanceof Map || Array.isArray(value)) value.forEach(add);
  else for (const [key, part] of Object.entries(value)) add(part, key);
  return bytes;
}

export class ByteBudget {
  /** How many values did not fit. After the first, all later values are refused too. */
  refused = 0;

  constructor(private bytes = TRANSCRIPT_BYTES) {}

  /** Charges the value's size to the budget, and returns whether the value fits. */
  admits(value: unknown): boolean {
    if (this.bytes >= 0) this.bytes -= estimateBytes(value);
    if (this.bytes < 0) this.refused++;
    return this.bytes >= 0;
  }
}

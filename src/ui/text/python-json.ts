/** Serialises JSON byte for byte as Python's `json.dumps` does. */

/** A number as Python would write it, since JavaScript cannot tell 1.0 from 1. */
export class NumberLiteral {
  constructor(readonly text: string) {}
}

export function float(value: number): NumberLiteral {
  const [digits = '', exponent = ''] = value.toExponential().split('e');
  const power = Number(exponent);
  if (power < -4 || power >= 16) {
    return new NumberLiteral(
      `${digits}e${power < 0 ? '-' : '+'}${String(Math.abs(power)).padStart(2, '0')}`,
    );
  }
  return new NumberLiteral(
    Number.isInteger(value) ? `${Object.is(value, -0) ? '-' : ''}${value}.0` : String(value),
  );
}

function quoteAscii(text: string): string {
  return JSON.stringify(text).replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/**
 * Formats like `indent=2`, or without any spaces if `indent` is null. Pass a Map to keep the order
 * of keys that look like numbers.
 */
export function dumps(value: unknown, indent: string | null = ''): string {
  if (value instanceof NumberLiteral) return value.text;
  if (typeof value === 'string') return quoteAscii(value);
  if (typeof value === 'number') return Number.isInteger(value) ? String(value) : float(value).text;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null);

  const inner = indent === null ? null : `${indent}  `;
  const members = Array.isArray(value)
    ? value.map((item) => dumps(item, inner))
    : (value instanceof Map ? [...(value as Map<string, unknown>)] : Object.entries(value))
        .filter(([, item]) => item !== undefined)
        .map(
          ([key, item]) => `${quoteAscii(key)}:${inner === null ? '' : ' '}${dumps(item, inner)}`,
        );
  const [open, close] = Array.isArray(value) ? ['[', ']'] : ['{', '}'];
  if (members.length === 0 || inner === null) return open + members.join(',') + close;
  return `${open}\n${inner}${members.join(`,\n${inner}`)}\n${indent ?? ''}${close}`;
}

/**
 * Like `dumps`, but in chunks, for an object whose last member is a long list. Items are converted
 * one at a time.
 */
export function* dumpsWithList<Item>(
  start: object,
  key: string,
  items: readonly Item[],
  toValue: (item: Item) => unknown,
): Generator<string> {
  yield dumps({ ...start, [key]: [] }).slice(0, -']\n}'.length);
  for (const [index, item] of items.entries()) {
    yield `${index > 0 ? ',' : ''}\n    ${dumps(toValue(item), '    ')}`;
  }
  yield items.length > 0 ? '\n  ]\n}' : ']\n}';
}

import { fields, list, text } from '../../../projections/agents/fields.js';

/**
 * The text of a message, which is a string or a list of parts. A media part becomes its type in
 * brackets, such as `[image]`.
 */
export function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  return list(content)
    .map(fields)
    .filter(({ type }) => type !== 'reasoning')
    .map((part) => (typeof part.text === 'string' ? part.text : `[${text(part.type) ?? 'data'}]`))
    .join('\n');
}

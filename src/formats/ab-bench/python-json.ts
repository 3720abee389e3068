/**
 * Parses JSON so that `dumps` can write it back as Python would: with keys in their order, and with
 * floats still floats.
 */
import { parseTree, type Node } from 'jsonc-parser';
import { float, NumberLiteral } from '../../ui/text/python-json.js';

/** ab-bench-v2's checkpoints wrap every float in an object with this one key. */
const WRAPPER = '__pyfloat__';

/** The text must be JSON. Objects become Maps. */
export function loads(text: string): unknown {
  function read(node: Node | undefined): unknown {
    const { type, children = [], offset = 0, length = 0 } = node ?? {};
    if (type === 'array') return children.map(read);
    if (type === 'number') {
      const literal = text.slice(offset, offset + length);
      return /[.e]/i.test(literal) ? float(Number(literal)) : new NumberLiteral(literal);
    }
    if (type !== 'object') return node?.value;
    const map = new Map(
      children.map(({ children: [key, member] = [] }) => [String(key?.value), read(member)]),
    );
    const wrapped = map.size === 1 && map.get(WRAPPER);
    return wrapped instanceof NumberLiteral ? float(Number(wrapped.text)) : map;
  }
  return read(parseTree(text, [], { allowTrailingComma: true }));
}

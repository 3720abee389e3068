/**
 * A leak is a path in a fixture that leads outside it, and that an agent could follow to the
 * original or to the answer.
 */
import { existsSync } from 'node:fs';
import { posix } from 'node:path';
import { getOrSet } from '../../../projections/base/collections.js';
import { asText } from '../../system/files/byte-paths.js';
import { yieldToEventLoop } from '../../system/files/yield.js';
import type { Item } from '../../workspace/item.js';
import { isSystemPath } from './escapes.js';

export interface Leak {
  /** The file that contains the leak, with the line number for a text file. */
  where: string;
  path: string;
}

const PLACEHOLDER = '<outside-workspace>';
const MAX_TEXT_BYTES = 4 * 2 ** 20;
/** Matched against bytes, so that a file in any encoding is preserved. */
const ABSOLUTE_PATH =
  /(?<=^|[^\w./~$})\]\x80-\xff-]|file:\/\/)(?:\/[\w.@+\x80-\xff-]{1,255}){2,40}/g;

function textOf(item: Item): string | null {
  if (item.kind !== 'file' || item.size > MAX_TEXT_BYTES || /(^|\/)\.git\//.test(item.path)) {
    return null;
  }
  const bytes = Buffer.concat([...item.read()]);
  return bytes.includes(0) ? null : bytes.toString('latin1');
}

/**
 * Returns the leaks, and the items with leaking paths blanked and leaking links removed. An
 * absolute path that does not exist on this machine is not a leak.
 */
export async function blankLeaks(items: Iterable<Item>): Promise<{ items: Item[]; leaks: Leak[] }> {
  const known = new Map<string, boolean>();
  const leadsOut = (path: string) =>
    getOrSet(
      known,
      path,
      () => !isSystemPath(asText(path)) && existsSync(Buffer.from(path, 'latin1')),
    );
  const [kept, leaks]: [Item[], Leak[]] = [[], []];
  for (const item of items) {
    await yieldToEventLoop();
    const where = asText(item.path);
    if (item.kind === 'link') {
      const leavesWorkspace = `${posix.join(posix.dirname(item.path), item.target)}/`.startsWith(
        '../',
      );
      if (item.target.startsWith('/') ? leadsOut(item.target) : leavesWorkspace) {
        leaks.push({ where, path: asText(item.target) });
      } else kept.push(item);
      continue;
    }
    const text = textOf(item);
    const blanked = text?.replace(ABSOLUTE_PATH, (found, at: number) => {
      const path = found.replace(/\.{1,3}$/, '');
      if (!leadsOut(path)) return found;
      leaks.push({
        where: leaks.length < 100 ? `${where}:${text.slice(0, at).split('\n').length}` : where,
        path: asText(path),
      });
      return PLACEHOLDER + found.slice(path.length);
    });
    const content =
      blanked === undefined || blanked === text ? null : Buffer.from(blanked, 'latin1');
    kept.push(
      content && item.kind === 'file'
        ? { ...item, size: content.length, read: () => [content] }
        : item,
    );
  }
  return { items: kept, leaks };
}

/**
 * Packs a workspace layer into one blob: a line of JSON for each item, and after a file's line its
 * `size` bytes. One blob is used because syncing each file separately would take ten times as long.
 * Tar is not used because it cannot represent a deletion, and has no portable way to store a name
 * that is not UTF-8.
 */
import * as z from 'zod/mini';
import { ReplayError } from '../../ledgers/errors.js';
import { count, maybeFlag } from '../../ledgers/events/fields.js';
import { LF } from '../../ledgers/events/line.js';
import { schemaProblem } from '../../ledgers/events/schema-problem.js';
import { asBytes } from '../system/files/byte-paths.js';
import { yieldToEventLoop } from '../system/files/yield.js';
import type { Item } from './item.js';

const BATCH_BYTES = 2 ** 20;
/**
 * Only files up to this size are searched for the workspace's path, since scripts and settings are
 * small.
 */
const MAX_RELOCATED_BYTES = 2 ** 20;
const MAX_HEADER_BYTES = 64 * 1024;

/**
 * The ledger may be untrusted, so no path may lead out of the folder that the workspace is rebuilt
 * in.
 */
const path = z.string().check(
  z.regex(/^[^\0\u0100-\uffff]+$/),
  z.refine((value) => !/(^|\/)\.{0,2}(\/|$)/.test(value)),
);
const mode = count.check(z.lte(0o777));
const root = z.optional(z.string().check(z.minLength(2)));
const header = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('file'), path, mode, mtimeMs: count, size: count, root }),
  z.object({ kind: z.literal('folder'), path, mode }),
  z.object({ kind: z.literal('link'), path, target: z.string(), root }),
  z.object({ kind: z.literal('gone'), path }),
  z.object({ kind: z.literal('omitted'), path, size: count, crowded: maybeFlag }),
]);

/**
 * Yields an item's header and content. A link or text file that contains the workspace's path gets
 * that path as its `root`.
 */
function* encodeItem(item: Item, workspace?: string): Generator<Buffer> {
  const smallContent =
    item.kind === 'file' && workspace !== undefined && item.size <= MAX_RELOCATED_BYTES
      ? Buffer.concat([...item.read()])
      : null;
  const mentionsWorkspace =
    item.kind === 'link'
      ? item.target.includes(asBytes(workspace ?? '\0'))
      : smallContent?.includes(workspace ?? '') && !smallContent.includes(0);
  yield Buffer.from(`${JSON.stringify(mentionsWorkspace ? { ...item, root: workspace } : item)}\n`);
  if (item.kind === 'file') yield* smallContent ? [smallContent] : item.read();
}

export async function* pack(items: readonly Item[], workspace?: string): AsyncGenerator<Buffer> {
  let batch: Buffer[] = [];
  let size = 0;
  for (const item of items) {
    for (const part of encodeItem(item, workspace)) {
      batch.push(part);
      size += part.length;
      if (size < BATCH_BYTES) continue;
      yield Buffer.concat(batch);
      [batch, size] = [[], 0];
    }
    await yieldToEventLoop();
  }
  yield Buffer.concat(batch);
}

/** Random access to a pack's bytes, whether they are in memory or in a file. */
export interface PackSource {
  size: number;
  read: (start: number, size: number) => Iterable<Buffer>;
}

function lineAt({ read, size }: PackSource, start: number): Buffer | null {
  for (const length of [512, MAX_HEADER_BYTES]) {
    const [bytes = Buffer.alloc(0)] = read(start, Math.min(length, size - start));
    if (bytes.includes(LF)) return bytes.subarray(0, bytes.indexOf(LF));
  }
  return null;
}

function parseHeader(line: Buffer | null): z.infer<typeof header> | null {
  try {
    const value: unknown = JSON.parse(String(line));
    return schemaProblem(header, value) === null ? (value as z.infer<typeof header>) : null;
  } catch {
    return null;
  }
}

export async function unpack(blob: string, source: PackSource): Promise<Item[]> {
  const items: Item[] = [];
  for (let at = 0; at < source.size;) {
    const line = lineAt(source, at);
    const item = parseHeader(line);
    const start = at + (line?.length ?? 0) + 1;
    at = start + (item?.kind === 'file' ? item.size : 0);
    if (!item || at > source.size) {
      throw new ReplayError(
        'damage',
        `blob ${blob} is not a workspace that this version can rebuild`,
      );
    }
    items.push(
      item.kind === 'file' ? { ...item, read: () => source.read(start, item.size) } : item,
    );
    await yieldToEventLoop();
  }
  return items;
}

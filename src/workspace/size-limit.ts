/** Keeps a layer within `evidence.maxSize`, and reports which paths take the most space. */
import { groupBy } from '../../projections/base/collections.js';
import { formatBytes, formatList } from '../../projections/base/format.js';
import { asText } from '../system/files/byte-paths.js';
import { describeTooManyFiles } from './file-limit.js';
import { sizeOf, type Item } from './item.js';

/**
 * Finds the largest top-level path, and descends for as long as one child holds at least 80% of its
 * parent's bytes.
 */
function largestSubtree(items: readonly Item[], depth = 1): { path: string; items: Item[] } | null {
  const deepEnough = items.filter(({ path }) => path.split('/').length >= depth);
  const groups = groupBy(deepEnough, ({ path }) => path.split('/', depth).join('/'));
  const [top] = [...groups]
    .map(([path, own]) => ({ path, items: own, bytes: sizeOf(own) }))
    .sort((a, b) => b.bytes - a.bytes);
  if (!top || (depth > 1 && top.bytes < 0.8 * sizeOf(items))) return null;
  return largestSubtree(top.items, depth + 1) ?? top;
}

/** Returns the items that fit, plus an `omitted` item for each path that was dropped. */
export function trimToSize(items: readonly Item[], maxBytes: number): Item[] {
  let kept = [...items];
  while (sizeOf(kept) > maxBytes) {
    const bulk = largestSubtree(kept.filter(({ kind }) => kind !== 'omitted'));
    if (!bulk) break;
    const dropped = new Set(bulk.items);
    kept = [
      ...kept.filter((item) => !dropped.has(item)),
      { kind: 'omitted', path: bulk.path, size: sizeOf(dropped) },
    ];
  }
  return kept;
}

export function describeOmitted(items: readonly Item[]): string | null {
  const omitted = items.flatMap((item) =>
    item.kind === 'omitted'
      ? `${asText(item.path)} (${item.crowded ? 'too many files' : formatBytes(item.size)})`
      : [],
  );
  return omitted.length > 0 ? formatList(omitted, 3) : null;
}

/**
 * Describes why a starting workspace is too large, or returns null. Unlike a run's changes, no part
 * of a starting workspace may be omitted.
 */
export function describeOversize(items: readonly Item[], maxBytes: number): string | null {
  const crowded = items.find((item) => item.kind === 'omitted' && item.crowded);
  if (crowded) return describeTooManyFiles(crowded.path === '*' ? '' : crowded.path);
  const bulk = describeOmitted(trimToSize(items, maxBytes));
  return (
    bulk &&
    `${formatBytes(sizeOf(items))}, over the evidence.maxSize of ${formatBytes(maxBytes)}, mostly in ${bulk}`
  );
}

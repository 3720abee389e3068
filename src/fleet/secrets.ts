/**
 * Finds and replaces the values of secret variables in files, which would otherwise be sent
 * unchecked.
 */
import type { Secret } from '../../ledgers/events/redact.js';
import { asBytes, asText } from '../system/files/byte-paths.js';
import { itemContains, type Item } from '../workspace/item.js';

export function firstPathContaining(items: Iterable<Item>, text: string): string | undefined {
  for (const item of items) if (itemContains(item, text)) return asText(item.path);
  return undefined;
}

function replaceInItems(
  items: readonly Item[],
  pairs: readonly (readonly [string, string])[],
): Item[] {
  const swap = (bytes: string) =>
    pairs.reduce((text, [from, to]) => text.replaceAll(asBytes(from), () => asBytes(to)), bytes);
  return items.map((item) => {
    if (!pairs.some(([from]) => itemContains(item, from))) return item;
    const path = swap(item.path);
    if (item.kind === 'link') return { ...item, path, target: swap(item.target) };
    if (item.kind !== 'file') return { ...item, path };
    const content = Buffer.from(swap(Buffer.concat([...item.read()]).toString('latin1')), 'latin1');
    return { ...item, path, size: content.length, read: () => [content] };
  });
}

/**
 * Pairs each secret with its placeholder, which is the same on every worker that has the variable.
 */
function placeholdersFor(secrets: readonly Secret[]): [secret: string, standIn: string][] {
  return secrets.map(({ name, form }, index) => {
    const sameNameCount = secrets.slice(0, index).filter((each) => each.name === name).length;
    return [form, `[withheld:${name}${sameNameCount > 0 ? `:${sameNameCount}` : ''}]`];
  });
}

/**
 * Replaces secrets with placeholders. A secret that also occurs in `fixture` has been sent over the
 * network already, and is left as it is.
 */
export function withholdSecrets(
  items: readonly Item[],
  secrets: readonly Secret[],
  fixture: readonly Item[],
): Item[] {
  const found = placeholdersFor(secrets).filter(
    ([secret]) => firstPathContaining(items, secret) !== undefined,
  );
  return replaceInItems(
    items,
    found.filter(([secret]) => firstPathContaining(fixture, secret) === undefined),
  );
}

/**
 * Replaces placeholders with this machine's values, so that an agent or a grader sees what it would
 * in a local run.
 */
export function restoreSecrets(items: readonly Item[], secrets: readonly Secret[]): Item[] {
  const pairs = placeholdersFor(secrets).map(
    ([secret, placeholder]) => [placeholder, secret] as const,
  );
  return pairs.length === 0
    ? [...items]
    : items.flatMap((item) =>
        itemContains(item, '[withheld:') ? replaceInItems([item], pairs) : item,
      );
}

/** Formats changes as a patch that `git apply` accepts, and counts changed lines. */
import { isUtf8 } from 'node:buffer';
import { structuredPatch, type StructuredPatchHunk } from 'diff';
import { sum } from '../../projections/statistics/summary.js';
import { asText } from '../system/files/byte-paths.js';
import type { FileChange } from './evidence.js';
import type { Item } from './item.js';

const MAX_DIFF_BYTES = 16 * 2 ** 20;
/**
 * Finding the minimal diff takes time quadratic in its length. A longer edit counts as a rewrite of
 * the file.
 */
const MAX_EDIT_LINES = 2000;

/**
 * Null if the file is too large, or is binary and `allowsBinary` is false. A link's content is its
 * target.
 */
function textOf(item: Item | undefined, allowsBinary: boolean): string | null {
  if (item?.kind !== 'file') return item?.kind === 'link' ? asText(item.target) : '';
  if (item.size > MAX_DIFF_BYTES) return null;
  const bytes = Buffer.concat([...item.read()]);
  if (allowsBinary) return bytes.toString('latin1');
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : null;
}

function hunksOf(old: string, now: string): StructuredPatchHunk[] {
  const minimal =
    old && now
      ? structuredPatch('', '', old, now, '', '', { context: 3, maxEditLength: MAX_EDIT_LINES })
      : undefined;
  if (minimal) return minimal.hunks;
  const split = (text: string) => (text === '' ? [] : text.replace(/\n$/, '').split('\n'));
  const side = (sign: string, text: string) => [
    ...split(text).map((line) => sign + line),
    ...(/[^\n]$/.test(text.slice(-1)) ? ['\\ No newline at end of file'] : []),
  ];
  const lines = [...side('-', old), ...side('+', now)];
  return lines.length > 0
    ? [
        {
          oldStart: 1,
          oldLines: split(old).length,
          newStart: 1,
          newLines: split(now).length,
          lines,
        },
      ]
    : [];
}

function lineFeedsIn(item: Item | undefined): number {
  let count = 0;
  for (const chunk of item?.kind === 'file' ? item.read() : []) {
    count += chunk.toString('latin1').split('\n').length - 1;
  }
  return count;
}

/**
 * Counts the lines added and removed. Binary files count too; otherwise one NUL byte would hide a
 * change of any size.
 */
export function linesChanged(changes: readonly FileChange[]): number {
  return sum(
    changes.map(({ before, after, isSameContent }) => {
      const [old, now] = [textOf(before, true), textOf(after, true)];
      if (isSameContent) return 0;
      if (old === null || now === null) return lineFeedsIn(before) + lineFeedsIn(after);
      return sum(
        hunksOf(old, now).map(({ lines }) => lines.filter((line) => /^[+-]/.test(line)).length),
      );
    }),
  );
}

function modeOf(item: Item): string {
  return item.kind === 'file' ? (item.mode & 0o100 ? '100755' : '100644') : '120000';
}

/** Quotes a path as git does. */
function quotedPath(side: string, { path }: Item): string {
  const isPlain = /^[ !#-[\]-~\x80-\xff]+$/.test(path) && isUtf8(Buffer.from(path, 'latin1'));
  if (isPlain) return `${side}/${asText(path)}`;
  return `"${side}/${path.replace(/[^ !#-[\]-~]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`)}"`;
}

function patchLines(
  before: Item | undefined,
  after: Item | undefined,
  isSameContent = false,
): string[] | null {
  const item = after ?? before;
  if (!item) return [];
  if (before && after && before.kind !== after.kind) {
    const [removal, addition] = [patchLines(before, undefined), patchLines(undefined, after)];
    return removal && addition && [...removal, ...addition];
  }
  const [a, b] = [quotedPath('a', item), quotedPath('b', item)];
  const [from, to] = [before ? a : '/dev/null', after ? b : '/dev/null'];
  const isNewMode = before && modeOf(before) !== modeOf(item);
  const modes = !before
    ? [`new file mode ${modeOf(item)}`]
    : !after
      ? [`deleted file mode ${modeOf(item)}`]
      : isNewMode
        ? [`old mode ${modeOf(before)}`, `new mode ${modeOf(item)}`]
        : [];
  const header = [`diff --git ${a} ${b}`, ...modes];
  if (isSameContent) return modes.length > 0 ? header : [];
  const [old, now] = [textOf(before, false), textOf(after, false)];
  if (old === null || now === null) return null;

  const range = (start: number, count: number) => `${count === 0 ? start - 1 : start},${count}`;
  const body = hunksOf(old, now).flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
    ...lines,
  ]);
  if (body.length === 0) return modes.length > 0 ? header : [];
  const withTerminator = (name: string) => (name.includes(' ') ? `${name}\t` : name);
  return [...header, `--- ${withTerminator(from)}`, `+++ ${withTerminator(to)}`, ...body];
}

/** Whether the change is missing from a patch because of its size. */
export function isTooLargeToDiff({ change, before, after }: FileChange): boolean {
  return (
    change === 'not stored' ||
    [before, after].some((item) => item?.kind === 'file' && item.size > MAX_DIFF_BYTES)
  );
}

/**
 * A file that is too large or not text is only named in a comment. If it were included, git would
 * reject the whole patch.
 */
export function patchOf({ before, after, change, isSameContent }: FileChange): string[] {
  const item = after ?? before;
  if (change === 'not stored' || !item) return [];
  return (
    patchLines(before, after, isSameContent) ?? [
      `# ${quotedPath('b', item)} was ${change}, and is left out: it is too large or not UTF-8 text`,
    ]
  );
}

/** What a judge is shown of a run: its answer and its diff, with nothing of its arm. */
import { formatList, plural } from '../../projections/base/format.js';
import { cutToLength } from '../agents/question-text.js';
import { patchOf } from '../workspace/diff.js';
import { authoredChanges, significantChanges, type FileChange } from '../workspace/evidence.js';
import type { Item } from '../workspace/item.js';
import type { WorkspaceTrees } from '../workspace/layers.js';

/** How many files of a diff that is too long are shown in part, and how many others are named. */
const MAX_CUT_FILES = 20;
const MAX_NAMED_FILES = 50;

export interface ShownDiff {
  text: string;
  /** What the judge was not shown, and why, for the user. */
  omissions: string[];
}

const sizeOf = (item?: Item) => (item?.kind === 'file' ? item.size : 0);
const bytesOf = ({ before, after }: FileChange) => sizeOf(before) + sizeOf(after);

/** The lines that a change added, without the context and the removed lines, which are the arm's. */
function addedLines(change: FileChange): string[] {
  return patchOf(change).filter((line) => /^(diff |--- (a\/|"a\/)|\+|# )/.test(line));
}

/** Shows whole files while they fit, smallest first, and shares the rest of the room among the others. */
function fitted(
  changes: readonly FileChange[],
  linesOf: (change: FileChange) => string[],
  maxLength: number,
): ShownDiff {
  const shown = new Map<FileChange, string>();
  const tooLong: FileChange[] = [];
  let room = maxLength;
  for (const change of changes.toSorted((a, b) => bytesOf(a) - bytesOf(b))) {
    const patch = linesOf(change).join('\n');
    if (patch.length > room) tooLong.push(change);
    else {
      shown.set(change, patch);
      room -= patch.length;
    }
  }
  const cut = tooLong.slice(0, MAX_CUT_FILES);
  for (const change of cut) {
    shown.set(change, cutToLength(linesOf(change).join('\n'), room / cut.length));
  }
  const paths = tooLong.map(({ path }) => path);
  const note = `[The diff is too long. Shown in part or not at all: ${formatList(paths, MAX_NAMED_FILES)}]`;
  const patches = changes.flatMap((change) => shown.get(change) ?? []);
  if (paths.length === 0) return { text: patches.join('\n'), omissions: [] };
  return {
    text: [...patches, note].join('\n'),
    omissions: [
      `${plural(paths.length, 'file')} of the diff in full, since it is over maxSize (${formatList(paths, 5)})`,
    ],
  };
}

/**
 * A diff of a file that the arm supplied would show which arm this is. Such a file is left out if
 * only the arm has it. If the arm replaced it, only the lines that the agent added are shown.
 */
export function shownDiff(trees: WorkspaceTrees, maxLength: number): ShownDiff {
  const { base = trees.before } = trees;
  const isArms = ({ before }: FileChange) =>
    before !== undefined && base.get(before.path) !== before;
  const isOnlyArms = (change: FileChange) => isArms(change) && !base.has(change.before?.path ?? '');
  const changes = authoredChanges(trees).filter(({ change }) => change !== 'not stored');
  const { text, omissions } = fitted(
    changes.filter((change) => !isOnlyArms(change)),
    (change) => (isArms(change) ? addedLines(change) : patchOf(change)),
    maxLength,
  );
  const armPaths = changes.filter(isArms).map(({ path }) => path);
  if (armPaths.length > 0) {
    omissions.push(`all of the changes to ${formatList(armPaths, 5)}, which the arm supplied`);
  }
  const authored = new Set(changes.map(({ path }) => path));
  const ignored = significantChanges(trees)
    .filter((change) => !authored.has(change.path) && !isArms(change))
    .map(({ path }) => path);
  const note = `[Also changed, and left out as ignored or excluded files: ${formatList(ignored, MAX_NAMED_FILES)}]`;
  return { text: [text, ignored.length > 0 && note].filter(Boolean).join('\n'), omissions };
}

/**
 * Turns a proposer's workspace changes into a commit. The same changes always give the same commit.
 */
import { posix } from 'node:path';
import { getOrSet } from '../../projections/base/collections.js';
import { asBytes } from '../system/files/byte-paths.js';
import { gitignoreMatcher } from '../system/files/patterns.js';
import { significantChanges, type FileChange } from '../workspace/evidence.js';
import type { Item, Tree } from '../workspace/item.js';
import type { WorkspaceTrees } from '../workspace/layers.js';

/** Where a proposer finds its evidence, and where it describes its change. */
export const EVIDENCE_FOLDER = '.evidence';
export const METADATA_FOLDER = '.improve';

const AUTHOR = 'sweep-ledger <sweep-ledger@invalid>';
const NEVER_COMMITTED = /^\.evidence(\/|$)|(^|\/)(\.git|node_modules)(\/|$)/i;

export function readContent(item: Item | undefined): Buffer | null {
  if (item?.kind === 'link') return Buffer.from(item.target, 'latin1');
  return item?.kind === 'file' ? Buffer.concat([...item.read()]) : null;
}

/** Uses the parent's .gitignore files, so that a proposer's edits cannot change what is ignored. */
function ignoredByTree(tracked: Tree): (path: string) => boolean {
  const rules = new Map<string, ReturnType<typeof gitignoreMatcher>>();
  const rulesIn = (folder: string) =>
    getOrSet(rules, folder, () => {
      const file = tracked.get(asBytes(posix.join(folder, '.gitignore')));
      return gitignoreMatcher(readContent(file)?.toString().split(/\r?\n/) ?? []);
    });
  return (path) => {
    const parts = path.split('/');
    return parts.some((_, depth) =>
      rulesIn(parts.slice(0, depth).join('/'))(parts.slice(depth).join('/')),
    );
  };
}

/** `tracked` is the parent's checkout, before any setup. */
export function committableChanges(workspaces: WorkspaceTrees, tracked: Tree): FileChange[] {
  const isIgnored = ignoredByTree(tracked);
  return significantChanges(workspaces).filter(({ path, change }) => {
    if (tracked.has(asBytes(path))) return true;
    const isWanted = path.startsWith(`${METADATA_FOLDER}/`) || !isIgnored(path);
    return change !== 'deleted' && isWanted && !NEVER_COMMITTED.test(path);
  });
}

function quotePath({ path }: Item): string {
  const escapeByte = (byte: string) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`;
  return `"${path.replace(/[^ !#-[\]-~]/g, escapeByte)}"`;
}

function dataCommand(content: Buffer): Buffer[] {
  return [Buffer.from(`data ${content.length}\n`), content, Buffer.from('\n')];
}

interface CommitHeader {
  parent: string;
  /**
   * The base commit's time, in seconds since 1970, so that the commit does not depend on the clock.
   */
  time: string;
  message: string;
}

/** Builds the input for `git fast-import`, which then prints the commit's hash. */
export function fastImportStream(
  changes: readonly FileChange[],
  { parent, time, message }: CommitHeader,
): Buffer {
  const removals = changes.flatMap(({ before, after }) =>
    before && !after ? `D ${quotePath(before)}\n` : [],
  );
  const additions = changes.flatMap(({ after }) => {
    const content = readContent(after);
    if (!after || !content) return [];
    const mode = after.kind === 'file' ? (after.mode & 0o100 ? '100755' : '100644') : '120000';
    return [Buffer.from(`M ${mode} inline ${quotePath(after)}\n`), ...dataCommand(content)];
  });
  return Buffer.concat([
    Buffer.from(`commit refs/proposed\nmark :1\ncommitter ${AUTHOR} ${time} +0000\n`),
    ...dataCommand(Buffer.from(`${message}\n`)),
    Buffer.from(`from ${parent}\n${removals.join('')}`),
    ...additions,
    Buffer.from('\nget-mark :1\ndone\n'),
  ]);
}

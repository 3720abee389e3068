/** Lists the files on disk. Links are never followed, and sockets and pipes are skipped. */
import {
  accessSync,
  chmodSync,
  closeSync,
  constants,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  type Stats,
} from 'node:fs';
import { badInput, ReplayError, systemCode } from '../../ledgers/errors.js';
import { asText, toDiskPath } from '../system/files/byte-paths.js';
import { yieldToEventLoop } from '../system/files/yield.js';
import { describeTooManyFiles, findCrowdedFolder, type SkipPath } from './file-limit.js';
import type { FileItem, Item } from './item.js';

const CHUNK_BYTES = 2 ** 20;
const OUR_UID = process.geteuid?.();

/**
 * When a scan reaches this many items, all the files are counted first, so that a workspace over
 * the limit is refused before its list fills memory.
 */
const COUNT_CHECK_THRESHOLD = 50_000;

/**
 * The fields of `Stats` that show whether a file was modified. A whole `Stats` is too large to keep
 * for every file.
 */
export type FileStamp = Pick<Stats, 'ino' | 'size' | 'ctimeMs'>;

export const stampOf = ({ ino, size, ctimeMs }: Stats): FileStamp => ({ ino, size, ctimeMs });

export interface ScanEntry {
  item: Item;
  stamp: FileStamp;
}

export interface ScanOptions {
  skip?: SkipPath;
  /**
   * Changes permissions to make unreadable files readable. Use it only on a working copy, never on
   * the user's files.
   */
  unlock?: boolean;
}

export class TooManyFiles extends ReplayError {
  constructor(
    root: string,
    readonly folder: string,
  ) {
    super(
      'bad-input',
      `${root} holds ${describeTooManyFiles(folder)}`,
      'Leave some out with workspace: { folder, exclude }.',
    );
  }
}

export function* readRange(fd: number, start: number, size: number): Generator<Buffer> {
  for (let done = 0; done < size;) {
    const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - done));
    const read = readSync(fd, chunk, 0, chunk.length, start + done);
    if (read === 0) throw badInput('a file changed while it was being read', 'Repeat the command.');
    done += read;
    yield chunk.subarray(0, read);
  }
}

export function fileAt(
  diskPath: string | Buffer,
  path: string,
  { mode, mtimeMs, size }: Stats,
): FileItem {
  function* read() {
    const fd = openSync(diskPath, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      yield* readRange(fd, 0, size);
    } finally {
      closeSync(fd);
    }
  }
  return {
    kind: 'file',
    path,
    mode: mode & 0o777,
    mtimeMs: Math.max(0, Math.round(mtimeMs)),
    size,
    read,
  };
}

function itemAt(diskPath: string | Buffer, path: string, stats: Stats): Item | null {
  if (stats.isFile()) return fileAt(diskPath, path, stats);
  if (stats.isDirectory()) return { kind: 'folder', path, mode: stats.mode & 0o777 };
  return stats.isSymbolicLink()
    ? { kind: 'link', path, target: readlinkSync(diskPath, 'latin1') }
    : null;
}

/**
 * Returns false if the path stays unreadable, such as a private file that a container wrote as
 * root.
 */
function ensureReadable(diskPath: string | Buffer, stats: Stats): boolean {
  const needed = stats.isDirectory() ? 0o500 : stats.isFile() ? 0o400 : 0;
  try {
    if (needed > 0 && stats.uid !== OUR_UID) accessSync(diskPath, needed >> 6);
    else if ((stats.mode & needed) !== needed) chmodSync(diskPath, 0o700);
    return true;
  } catch {
    return false;
  }
}

/** Lists items sorted by name, with each folder before its contents. */
export async function scan(
  root: string,
  { skip = () => false, unlock }: ScanOptions = {},
): Promise<ScanEntry[]> {
  const found: ScanEntry[] = [];
  async function walk(folder: string): Promise<void> {
    for (const name of readdirSync(toDiskPath(root, folder), 'latin1').sort()) {
      const path = folder === '' ? name : `${folder}/${name}`;
      const diskPath = toDiskPath(root, path);
      let stats: Stats;
      try {
        stats = lstatSync(diskPath);
      } catch (error) {
        // No program can open so long a path by name, so no grader will miss the file.
        if (unlock && systemCode(error) === 'ENAMETOOLONG') continue;
        throw error;
      }
      let item = skip(asText(path), stats.isDirectory()) ? null : itemAt(diskPath, path, stats);
      if (item && unlock && !ensureReadable(diskPath, stats)) {
        item = { kind: 'omitted', path, size: stats.size };
      }
      if (item && found.push({ item, stamp: stampOf(stats) }) === COUNT_CHECK_THRESHOLD) {
        const crowded = await findCrowdedFolder(root, skip);
        if (crowded !== null) throw new TooManyFiles(root, crowded);
      }
      if (item?.kind === 'folder') await walk(path);
    }
    await yieldToEventLoop();
  }
  const stats = unlock ? lstatSync(root, { throwIfNoEntry: false }) : lstatSync(root);
  // An agent may have removed its workspace, or put a link in its place.
  if (stats?.isDirectory() && (!unlock || ensureReadable(root, stats))) await walk('');
  return found;
}

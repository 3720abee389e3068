import { execFile } from 'node:child_process';
import { chmodSync, lstatSync, readdirSync, rmdirSync, unlinkSync } from 'node:fs';
import { toDiskPath } from './byte-paths.js';
import { yieldToEventLoop } from './yield.js';

/** Removes the folder at the path `folder` below `root`, and throws if that fails. */
export async function removeFolder(
  root: string,
  folder: string,
  deadlineMs = Infinity,
): Promise<void> {
  const diskPath = toDiskPath(root, folder);
  // Some tools leave folders read-only.
  chmodSync(diskPath, 0o700);
  for (const entry of readdirSync(diskPath, { encoding: 'latin1', withFileTypes: true })) {
    const path = folder === '' ? entry.name : `${folder}/${entry.name}`;
    if (performance.now() > deadlineMs) throw new Error('out of time');
    if (entry.isDirectory()) await removeFolder(root, path, deadlineMs);
    else unlinkSync(toDiskPath(root, path));
  }
  rmdirSync(diskPath);
  await yieldToEventLoop();
}

/**
 * Tries to remove the folder within `limitMs`, and returns whether it succeeded. Three times as
 * fast as fs.rm.
 */
export async function tryRemoveWithin(root: string, limitMs: number): Promise<boolean> {
  try {
    if (lstatSync(root, { throwIfNoEntry: false })?.isDirectory()) {
      await removeFolder(root, '', performance.now() + limitMs);
    }
    return true;
  } catch {
    return false;
  }
}

/**
 * Removes as much of a scratch folder as possible: a container may have left files owned by root.
 */
export async function removeTree(root: string): Promise<void> {
  if (await tryRemoveWithin(root, 5)) return;
  // rm runs on another core and handles any depth, but fails on a read-only folder, so a last pass
  // follows it.
  await new Promise((resolve) => execFile('/bin/rm', ['-rf', '--', root], resolve));
  await tryRemoveWithin(root, Infinity);
}

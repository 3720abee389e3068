/**
 * Keeps a sandbox's copy of a login equal to the user's file while an agent runs. A refresh token
 * works only once, so a renewed login must reach the user and the other runs at once. The file
 * cannot simply be mounted, because codex replaces it by a rename, which fails on a mount point.
 */
import { randomUUID } from 'node:crypto';
import {
  closeSync,
  constants,
  fstatSync,
  fsyncSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname } from 'node:path';

const POLL_MS = 50;
const MAX_LOGIN_BYTES = 2 ** 20;

export interface LoginCopy {
  /** The real path of the user's file. */
  original: string;
  copy: string;
}

/** Null if the file is missing, is no plain file, or is only half written. */
function readLogin(path: string): string | null {
  let fd: number | undefined;
  try {
    fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stats = fstatSync(fd);
    const text = stats.isFile() && stats.size <= MAX_LOGIN_BYTES ? readFileSync(fd, 'utf8') : '';
    JSON.parse(text);
    return text;
  } catch {
    return null;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** Returns whether the file could be written. */
function replaceLogin(path: string, text: string): boolean {
  const partial = `${path}.${randomUUID()}`;
  try {
    const fd = openSync(partial, 'wx', 0o600);
    try {
      writeFileSync(fd, text);
      fsyncSync(fd);
    } finally {
      closeSync(fd);
    }
    renameSync(partial, path);
    return true;
  } catch {
    try {
      rmSync(partial, { force: true });
    } catch {
      // The folder cannot be written to, so nothing was left in it.
    }
    return false;
  }
}

const countRefreshTokens = (text: string) =>
  text.match(/"refresh(_?token)?"\s*:\s*"[^"]/gi)?.length ?? 0;

/** An agent that logs out, or drops a token that was refused, must not log the user out. */
function isRenewal(before: string, after: string): boolean {
  const tokenCount = countRefreshTokens(before);
  return after !== before && tokenCount > 0 && countRefreshTokens(after) >= tokenCount;
}

/** Call it before the agent starts. Returns the function to call once the agent has ended. */
export function syncLogin({ original, copy }: LoginCopy): () => void {
  // The agent could replace the folder with a link, so the folder is held open.
  const folder = openSync(dirname(copy), 'r');
  const heldCopy = `/proc/self/fd/${folder}/${basename(copy)}`;
  let shared = readLogin(heldCopy);
  function sync(): void {
    const [ours, users] = [readLogin(heldCopy), readLogin(original)];
    if (shared === null || users === null) return;
    if (users !== shared) {
      if (replaceLogin(heldCopy, users)) shared = users;
    } else if (ours !== null && isRenewal(shared, ours) && replaceLogin(original, ours)) {
      shared = ours;
    }
  }
  const timer = setInterval(sync, POLL_MS);
  return () => {
    clearInterval(timer);
    sync();
    closeSync(folder);
  };
}

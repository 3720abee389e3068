/**
 * Keeps a run's copy of a login equal to the user's file while an agent runs. A refresh token works
 * only once, so a renewed login must reach the user and the other runs at once. The agents replace
 * the file by a rename, which would replace a link to it, and fails on a mount point.
 */
import { randomUUID } from 'node:crypto';
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  fsyncSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { fields, text, type Fields } from '../../../projections/agents/fields.js';

const POLL_MS = 50;
const RENEWAL_WAIT_MS = 5000;
const MAX_LOGIN_BYTES = 2 ** 20;
/** The end of the name of a file that lets another process finish a sync. */
const RECORD = '.login-sync';

export interface LoginCopy {
  /** The real path of the user's file. */
  original: string;
  copy: string;
}

/** Null if the file is missing, is no plain file, or is only half written. */
function readJson(path: string): Fields | null {
  let fd: number | undefined;
  try {
    fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stats = fstatSync(fd);
    const isPlain = stats.isFile() && stats.size <= MAX_LOGIN_BYTES;
    return isPlain ? fields(JSON.parse(readFileSync(fd, 'utf8'))) : null;
  } catch {
    return null;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** Returns whether the file could be written. */
function replaceJson(path: string, value: Fields): boolean {
  const partial = `${path}.${randomUUID()}`;
  try {
    const fd = openSync(partial, 'wx', 0o600);
    try {
      writeFileSync(fd, JSON.stringify(value));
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

function refreshTokensIn(login: Fields): string[] {
  const matches = JSON.stringify(login).matchAll(/"refresh(?:_?token)?":"([^"]+)"/gi);
  return [...matches].map(([, token = '']) => token);
}

/** An agent that logs out, or drops a token that was refused, must not log the user out. */
function isRenewal(before: Fields, after: Fields): boolean {
  const tokenCount = refreshTokensIn(before).length;
  return tokenCount > 0 && refreshTokensIn(after).length >= tokenCount;
}

/**
 * The user's login with what the run has renewed since both were `shared`. A file may hold the
 * logins of several providers, so each key is merged by itself, and the user's change wins.
 */
function withRenewals(users: Fields, shared: Fields, ours: Fields): Fields {
  if (!isRenewal(shared, ours)) return users;
  const keys = Object.keys(ours).filter((key) => isDeepStrictEqual(users[key], shared[key]));
  return { ...users, ...Object.fromEntries(keys.map((key) => [key, ours[key]])) };
}

export class LoginSync {
  /** The login as it was when the two files were last equal. */
  private shared: Fields = {};
  private readonly spentTokens = new Set<string>();
  private hasRenewed = false;
  private readonly record: string;

  /** A record for `rescueLogins` is kept beside `jobFolder`, where a sandbox cannot change it. */
  constructor(
    private readonly files: LoginCopy,
    jobFolder: string,
  ) {
    this.record = `${jobFolder}.${randomUUID()}${RECORD}`;
  }

  /** Call it before the agent starts. Returns the function to call once the agent has ended. */
  start(): () => void {
    const { copy } = this.files;
    // An agent in a sandbox could replace the folder with a link, so the folder is held open.
    const folder = openSync(dirname(copy), 'r');
    const heldCopy =
      process.platform === 'linux' ? `/proc/self/fd/${folder}/${basename(copy)}` : copy;
    this.share(readJson(heldCopy) ?? {});
    this.sync(heldCopy);
    const timer = setInterval(() => this.sync(heldCopy), POLL_MS);
    return () => {
      clearInterval(timer);
      this.sync(heldCopy);
      closeSync(folder);
      rmSync(this.record, { force: true });
    };
  }

  /**
   * For a run whose login has failed: whether something else renewed that login meanwhile. The
   * winner of such a race may still be waiting for its new token, so this waits a little too.
   */
  async wasRenewedElsewhere(): Promise<boolean> {
    const tokens = refreshTokensIn(this.shared);
    if (this.hasRenewed || tokens.length === 0) return false;
    const isNew = (token: string) => !tokens.includes(token);
    for (let waitedMs = 0; waitedMs < RENEWAL_WAIT_MS; waitedMs += POLL_MS) {
      const users = readJson(this.files.original) ?? {};
      if (this.spentTokens.size > 0 || refreshTokensIn(users).some(isNew)) return true;
      await sleep(POLL_MS);
    }
    return false;
  }

  private share(login: Fields): void {
    for (const token of refreshTokensIn(this.shared)) this.spentTokens.add(token);
    for (const token of refreshTokensIn(login)) this.spentTokens.delete(token);
    this.shared = login;
    replaceJson(this.record, { ...this.files, shared: login });
  }

  private sync(copy: string): void {
    const { shared, spentTokens } = this;
    const [ours, users] = [readJson(copy), readJson(this.files.original)];
    if (ours === null || users === null) return;
    // A run that lost the race to renew may write its old login back, with or without the token.
    const isOutdated =
      spentTokens.size > 0 &&
      (!isRenewal(shared, ours) || refreshTokensIn(ours).some((token) => spentTokens.has(token)));
    const merged = isOutdated ? users : withRenewals(users, shared, ours);
    const hasChanged = !isDeepStrictEqual(merged, shared);
    if (!hasChanged && !isOutdated) return;
    if (!isDeepStrictEqual(merged, users)) {
      if (!replaceJson(this.files.original, merged)) return;
      this.hasRenewed = true;
    }
    if (!isDeepStrictEqual(merged, ours) && !replaceJson(copy, merged)) return;
    if (hasChanged) this.share(merged);
  }
}

function rescueLogin(record: string): void {
  const { original, copy, shared } = readJson(record) ?? {};
  const [originalPath, copyPath] = [text(original), text(copy)];
  if (!originalPath || !copyPath || lstatSync(record).uid !== process.geteuid?.()) return;
  if (realpathSync(copyPath) !== copyPath) return;
  const [ours, users] = [readJson(copyPath), readJson(originalPath)];
  const merged = ours && users && withRenewals(users, fields(shared), ours);
  if (merged && !isDeepStrictEqual(merged, users)) replaceJson(originalPath, merged);
}

/**
 * Gives the user any login that was renewed after a killed runner's last sync. Call it before the
 * job folders in `scratch` are removed.
 */
export function rescueLogins(scratch: string): void {
  const names = existsSync(scratch) ? readdirSync(scratch) : [];
  for (const name of names.filter((each) => each.endsWith(RECORD))) {
    try {
      rescueLogin(join(scratch, name));
    } catch {
      // The copy is gone, so there is nothing to rescue.
    }
  }
}

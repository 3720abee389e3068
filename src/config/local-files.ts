/** Resolves the paths that a sweep file names, and digests the content of those files. */
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, resolve } from 'node:path';
import stableStringify from 'fast-json-stable-stringify';
import { fileError, messageOf } from '../../ledgers/errors.js';
import { sha256 } from '../../ledgers/events/line.js';
import { getOrSet } from '../../projections/base/collections.js';
import { cachingDigest } from '../workspace/source-items.js';
import { DigestHistory } from './digest-history.js';
import type { At, SweepFile } from './read.js';

/** `./x`, `../x` or `--flag=./x`. */
const RELATIVE_PATH_ARG = /^(--?[\w-]+=)?(\.\.?\/.*)$/s;

/**
 * In an improvement loop's file, the placeholder for the folder in which a candidate's commit is
 * checked out.
 */
export const CANDIDATE = '{candidate}';

export function digestOf(value: unknown): string {
  const mapToObject = (item: unknown): unknown =>
    item instanceof Map ? Object.fromEntries(item as Map<string, unknown>) : item;
  return sha256(
    stableStringify(JSON.parse(JSON.stringify([value], (_, item) => mapToObject(item)))),
  );
}

export class LocalFiles {
  /**
   * Every file and folder read through this object, from the path as requested to its absolute
   * path.
   */
  readonly usedPaths = new Map<string, string>();

  /** The sweep file and the `ledgers` are left out of any folder that happens to contain them. */
  constructor(
    readonly file: SweepFile,
    readonly ledgers: readonly string[] = [],
    readonly candidate?: string,
    readonly history = new DigestHistory(),
    private readonly digests = new Map<string, () => Promise<string>>(),
  ) {}

  /** A LocalFiles with the same ledgers, for another sweep file or a candidate's folder. */
  withSweepFile(file: SweepFile, candidate?: string): LocalFiles {
    return new LocalFiles(file, this.ledgers, candidate, this.history);
  }

  /** Returns the result of `use`, and the absolute paths that it read. */
  async withPathsUsedBy<Result>(
    use: (local: LocalFiles) => Promise<Result>,
  ): Promise<[Result, string[]]> {
    const local = new LocalFiles(
      this.file,
      this.ledgers,
      this.candidate,
      this.history,
      this.digests,
    );
    const result = await use(local);
    for (const [path, absolute] of local.usedPaths) this.usedPaths.set(path, absolute);
    return [result, [...local.usedPaths.values()]];
  }

  private fillCandidate(text: string): string {
    const { candidate } = this;
    return candidate === undefined ? text : text.replaceAll(CANDIDATE, () => candidate);
  }

  absolute(path: string): string {
    const localPath = resolve(
      this.file.folder,
      this.fillCandidate(path).replace(/^~(?=\/|$)/, homedir()),
    );
    // On a worker, a local file takes precedence over the coordinator's copy, since a shell command
    // would find the local file.
    const copy = this.file.origin?.copies.get(path);
    return copy === undefined || existsSync(localPath) ? localPath : copy;
  }

  /**
   * The absolute path of the file that an argument names, or null if the argument is not a relative
   * path.
   */
  fileNamedBy(word: string): string | null {
    const path = RELATIVE_PATH_ARG.exec(word)?.[2];
    return path === undefined ? null : this.absolute(path);
  }

  resolveArgs(words: readonly string[]): string[] {
    return words.map((word) =>
      this.fillCandidate(word).replace(
        RELATIVE_PATH_ARG,
        (_, flag: string | undefined, path: string) => (flag ?? '') + this.absolute(path),
      ),
    );
  }

  /**
   * Makes the sweep's folder in `text` relative, and a candidate's folder a placeholder, so that
   * the text stays the same when a folder moves.
   */
  toPortable(text: string): string {
    const withPlaceholder =
      this.candidate === undefined ? text : text.replaceAll(this.candidate, CANDIDATE);
    return [this.file.folder, this.file.origin?.folder ?? '/']
      .filter((folder) => folder !== '/')
      .reduce((portable, folder) => portable.replaceAll(`${folder}/`, './'), withPlaceholder);
  }

  isSweepOrLedgerFile = (path: string): boolean =>
    path === resolve(this.file.path) ||
    this.ledgers.some(
      (ledger) =>
        dirname(path) === dirname(resolve(ledger)) &&
        basename(path)
          .replace(/\.\d{8}T\d{9}Z/, '')
          .replace(/\.(blobs|lock|bundle|cut-\w+|\w+\.partial)$/, '') === basename(ledger),
    );

  /**
   * Calls `use` with a file's absolute path. A file error is reported at the key that names the
   * file.
   */
  async withFile<Result>(
    at: At,
    path: string,
    use: (absolute: string) => Result | Promise<Result>,
  ): Promise<Result> {
    try {
      this.usedPaths.set(path, this.absolute(path));
      return await use(this.absolute(path));
    } catch (error) {
      const described = fileError(error, `read ${path}`);
      throw described === error
        ? error
        : this.file.problem(at, messageOf(described), 'Paths are relative to the sweep file.');
    }
  }

  /** The digest of the current content of a file or a whole folder. */
  digest(at: At, path: string): Promise<string> {
    return this.withFile(at, path, (absolute) =>
      getOrSet(this.digests, absolute, () => cachingDigest(absolute, this.isSweepOrLedgerFile))(),
    );
  }

  /** The arguments, with each relative path replaced by the digest of its content. */
  async digestArgs(at: At, words: readonly string[]): Promise<string[]> {
    const digested: string[] = [];
    for (const word of words) {
      const [, flag = '', path] = RELATIVE_PATH_ARG.exec(word) ?? [];
      digested.push(
        path === undefined ? this.toPortable(word) : flag + (await this.digest(at, path)),
      );
    }
    return digested;
  }

  async digestPaths(at: At, paths: readonly string[] = []): Promise<string[]> {
    const digests: string[] = [];
    for (const path of paths) {
      const digest = await this.digest(at, path);
      // A candidate's files are identified by its commit, not by their content, since a setup's
      // output may differ from one build to the next.
      digests.push(path.startsWith(CANDIDATE) ? path : digest);
    }
    return digests;
  }

  /**
   * Digests `paths` now, and returns a check that gives the first path whose content has changed
   * since, or null.
   */
  async watch(at: At, paths: readonly string[]): Promise<() => Promise<string | null>> {
    const digests = await this.digestPaths(
      at,
      paths.map((path) => this.fillCandidate(path)),
    );
    return async () => {
      for (const [index, path] of paths.entries()) {
        if ((await this.digest(at, path).catch(() => null)) !== digests[index]) {
          return this.toPortable(path);
        }
      }
      return null;
    };
  }
}

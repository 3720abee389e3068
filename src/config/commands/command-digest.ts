/**
 * The digest of a grader, a setup or an agent. Version 2 is version 1 together with the files that
 * version 1 missed, so the two are equal where it missed none.
 */
import { dirname, relative } from 'node:path';
import { ReplayError } from '../../../ledgers/errors.js';
import { isWithin } from '../../../projections/agents/conduct/path-accesses.js';
import { compareText, unique } from '../../../projections/base/collections.js';
import { digestOf, type LocalFiles } from '../local-files.js';
import type { At } from '../read.js';
import type { FileDigests } from '../digest-history.js';
import { findNamedFiles, type CommandLine } from './named-files.js';

/** Enough to tell versions of one file apart, and short since the ledger lists every file. */
const SHORT_DIGEST = 16;

export interface DigestSpec {
  at: At;
  /** Tells apart commands that have the same version 1 digest and may name different files. */
  owner: string;
  commands: CommandLine[];
  /** The files that this reads through `local` are covered by it. */
  version1: (local: LocalFiles) => Promise<string>;
  /** Absolute paths that some other digest covers. */
  covered?: string[];
}

export interface CommandDigest {
  digest: string;
  /** Names a file that has been edited since the digest was taken. Null if there is none. */
  changedFile: () => Promise<string | null>;
  /**
   * Calls `run`, which runs the command. A named file that is no script and changes meanwhile is
   * the command's output: `onOutput` is told, and the file no longer counts.
   */
  whileRunning: <Result>(
    run: () => Promise<Result>,
    onOutput: (path: string) => Promise<void>,
  ) => Promise<Result>;
}

async function readFiles(local: LocalFiles, { at, commands }: DigestSpec, covered: string[]) {
  const { folder, origin } = local.file;
  const nameOf = (path: string) =>
    relative(
      origin && !isWithin(path, folder) && isWithin(path, origin.folder) ? origin.folder : folder,
      path,
    );
  const named = findNamedFiles(local, commands);
  const isCovered = (path: string) => covered.some((each) => isWithin(path, each));
  const needsHistory = ![...named.files.keys(), ...named.places].every(isCovered);
  if (needsHistory) await local.history.loaded();
  const files: FileDigests = new Map();
  for (const [path, file] of [...named.files].sort(([a], [b]) => compareText(a, b))) {
    const isOutput = !file.isScript && local.history.outputs.has(nameOf(path));
    if (isOutput || isCovered(path)) continue;
    try {
      const digest = (await local.digest(at, path)).slice(0, SHORT_DIGEST);
      files.set(nameOf(path), { ...file, digest });
    } catch (error) {
      // A running command may delete its own output at any time.
      if (file.isScript || !(error instanceof ReplayError)) throw error;
    }
  }
  return { files, places: [...named.places].map(nameOf), needsHistory };
}

/** What a command wrote: each file that changed, or for a new file the named place that holds it. */
function outputsOf(before: FileDigests, after: FileDigests, places: string[]): string[] {
  return unique([...before.keys(), ...after.keys()]).flatMap((path) => {
    const [was, now] = [before.get(path), after.get(path)];
    if (was?.digest === now?.digest || was?.isScript || now?.isScript) return [];
    return was ? path : (places.find((place) => isWithin(dirname(path), place)) ?? path);
  });
}

export async function loadCommandDigest(
  local: LocalFiles,
  spec: DigestSpec,
): Promise<CommandDigest> {
  const { history } = local;
  const [version1, used] = await local.withPathsUsedBy(spec.version1);
  const read = () => readFiles(local, spec, [...used, ...(spec.covered ?? [])]);
  const { files, places, needsHistory } = await read();
  const contents = [...files].map(([path, { digest }]) => [path, digest]);
  const key = digestOf([spec.owner, version1]).slice(0, SHORT_DIGEST);
  const version2 = files.size === 0 ? version1 : `2:${digestOf([version1, contents])}`;
  // Where version 1 covers all that a command names, the ledger needs no record of its files.
  const record = needsHistory
    ? history.recordFor(key, files, { 1: version1, 2: version2 })
    : { key, digest: version1, files: new Map<string, string>() };
  return {
    digest: record.digest,
    async changedFile() {
      if ((await spec.version1(local)) !== version1) return 'one of its files';
      return history.changedFiles(record, (await read()).files)[0] ?? null;
    },
    async whileRunning(run, onOutput) {
      if (places.length === 0) return run();
      const [before, running] = [(await read()).files, [...places]];
      history.running.add(running);
      try {
        return await run();
      } finally {
        const after = await read().catch(() => ({ files: before }));
        const outputs = unique(outputsOf(before, after.files, places));
        const unknown = outputs.filter((path) => !history.outputs.has(path));
        for (const path of unknown) history.outputs.add(path);
        history.running.delete(running);
        for (const path of unknown) await onOutput(path);
      }
    },
  };
}

/** Finds files that a command or script seems to read, and that nothing in the sweep file names. */
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join, relative } from 'node:path';
import { isWithin } from '../../../projections/agents/conduct/path-accesses.js';
import { unique } from '../../../projections/base/collections.js';
import type { LocalFiles } from '../../config/local-files.js';

const MAX_SCRIPT_BYTES = 2 ** 20;
const IN_SWEEP_FOLDER =
  /(?:REPLAY_SWEEP_DIR\}?"?|\{sweep\}|^(?:--?[\w-]+=)?\.)\/([^\s/"'`;|&<>)$]+)/g;
const USES_OWN_FOLDER = /REPLAY_SWEEP_DIR|dirname|__file__|import\.meta|\$\{0%/;
const PATH_PART = /(?<=[/"'`])[\p{L}\p{N}_.-]+/gu;

const PACKAGE_IMPORT = /\b(?:from|import|require)\s*\(?\s*['"]((?:@[\w.-]+\/)?\w[\w.-]*)[/'"]/g;

/** The `node_modules` folders that a script's imports resolve to. */
function findPackageFolders(script: string, text: string): string[] {
  const nearest = (folder: string, name: string): string[] =>
    existsSync(join(folder, 'node_modules', name))
      ? [join(folder, 'node_modules')]
      : folder === dirname(folder)
        ? []
        : nearest(dirname(folder), name);
  return [...text.matchAll(PACKAGE_IMPORT)].flatMap(([, name = '']) =>
    isBuiltin(name) ? [] : nearest(dirname(script), name),
  );
}

function findEntriesNamed(folder: string, names: readonly string[]): string[] {
  return readdirSync(folder)
    .filter((name) => names.includes(name))
    .map((name) => join(folder, name));
}

/** Reads the files that `LocalFiles` has recorded as used. Skips folders and very large files. */
export function readUsedTexts({ usedPaths }: LocalFiles): [path: string, text: string][] {
  return unique(usedPaths.values()).flatMap((path) => {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= MAX_SCRIPT_BYTES
      ? [[path, readFileSync(path, 'utf8')] as [string, string]]
      : [];
  });
}

/**
 * `words` are the arguments and values that the sweep file gives. The result is a guess, which the
 * user can overrule with --allow-unsent.
 */
export function findUnsentFiles(local: LocalFiles, words: readonly string[]): string[] {
  const { folder } = local.file;
  const inWords = words.flatMap((word) =>
    [...word.matchAll(IN_SWEEP_FOLDER)].map(([, name = '']) => name),
  );
  const inScripts = readUsedTexts(local)
    .filter(([, text]) => USES_OWN_FOLDER.test(text))
    .flatMap(([path, text]) =>
      unique([folder, dirname(path)]).flatMap((each) =>
        findEntriesNamed(each, text.match(PATH_PART) ?? []),
      ),
    );
  const packages = readUsedTexts(local).flatMap(([path, text]) =>
    /\.[cm]?[jt]s$/.test(path) ? findPackageFolders(path, text) : [],
  );
  const sent = [...local.usedPaths.values()];
  return unique([
    ...(inWords.length > 0 ? findEntriesNamed(folder, inWords) : []),
    ...inScripts,
    ...packages,
  ])
    .filter(
      (path) =>
        !local.isSweepOrLedgerFile(path) &&
        !sent.some((each) => isWithin(path, each) || isWithin(each, path)),
    )
    .map((path) => relative(folder, path));
}

/** Finds and reads the files of another tool's log. */
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from 'es-toolkit';
import { fileError, ReplayError } from '../../../ledgers/errors.js';
import { fields, type Fields } from '../../../projections/agents/fields.js';
import { compareText } from '../../../projections/base/collections.js';
import { COMPRESSED_SUFFIXES, decompress, plainPathOf } from '../../system/input/decompress.js';
import { textFile, type InputFile } from '../../system/input/input-file.js';
import {
  firstJsonLine,
  jsonValues,
  looksLikeJson,
  tryJsonDocument,
} from '../../system/input/json.js';

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function listEntries(folder: string): string[] {
  try {
    const names = readdirSync(folder).filter((name) => !/^\.|^node_modules$/.test(name));
    return names.sort(compareText).map((name) => join(folder, name));
  } catch (error) {
    throw fileError(error, `read ${folder}`);
  }
}

export function listFolders(folder: string): string[] {
  return listEntries(folder).filter((path) => isFolder(path));
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** The file at `path`, or else a compressed one that has taken its place. */
export function findFile(path: string): string | undefined {
  return ['', ...COMPRESSED_SUFFIXES].map((suffix) => path + suffix).find(isFile);
}

/**
 * The files whose path matches `name`, in name order, searching up to `depth` folders deep. A
 * compressed file goes by the name of the plain one, and is left out if that is there too.
 */
export function listFiles(folder: string, name: RegExp, depth = 3): string[] {
  return listEntries(folder).flatMap((path) => {
    if (isFolder(path)) return depth > 0 ? listFiles(path, name, depth - 1) : [];
    const plain = plainPathOf(path);
    return name.test(plain) && findFile(plain) === path ? path : [];
  });
}

export function readLogFile(path: string): InputFile {
  try {
    return textFile(path, path, decompress(readFileSync(path), path));
  } catch (error) {
    throw error instanceof ReplayError ? error : fileError(error, `read ${path}`);
  }
}

/** For detection. A file that cannot be read is passed over, since it may be of no importer's kind. */
export function anyFileFits(paths: readonly string[], fits: (file: InputFile) => boolean): boolean {
  return paths.some((path) => {
    const [, file] = attempt(() => readLogFile(path));
    return file !== null && fits(file);
  });
}

/**
 * For detection: the file's single JSON object if its text matches `marker`, or else {}. Throws if
 * the text matches but is broken JSON.
 */
export function sniffJsonObject(file: InputFile, marker: RegExp): Fields {
  if (!looksLikeJson(file) || !marker.test(file.text)) return {};
  if (tryJsonDocument(file) !== undefined) return fields(tryJsonDocument(file));
  // Leave JSON Lines to the other importers, which may allow a torn last line.
  if (firstJsonLine(file) !== undefined) return {};
  const [only, second] = jsonValues(file);
  return second ? {} : fields(only?.value);
}

/**
 * A copy of the file for a run to hold on to. The texts of all the logs in a folder may not fit in
 * the heap together.
 */
export function withoutText(file: InputFile): InputFile {
  return { ...file, text: '' };
}

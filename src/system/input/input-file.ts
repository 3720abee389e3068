/** Reads a file to import, whatever its encoding or compression. */
import { constants, isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { ensureString } from 'ensure-string';
import { badInput, fileError, type ReplayError } from '../../../ledgers/errors.js';
import { sha256 } from '../../../ledgers/events/line.js';
import { decompress, isZstd, loadZstd } from './decompress.js';

const [ZIP_SIGNATURE, OLD_OFFICE_SIGNATURE] = ['504b0304', 'd0cf11e0'];

export interface InputFile {
  /** The path as the user gave it. `-` is standard input. */
  path: string;
  /** The file's name in messages. */
  name: string;
  /** For a folder, `bytes` is empty. `text` is empty unless the form is 'text'. */
  form: 'text' | 'zip' | 'folder';
  /** The content after decompression, converted to UTF-8 if it was UTF-16. */
  bytes: Buffer;
  sha256: string;
  /** With LF line endings and no byte order mark. */
  text: string;
  isUtf8: boolean;
}

async function readDecompressed(path: string, name: string): Promise<Buffer> {
  const bytes = await (path === '-' ? buffer(process.stdin) : readFile(path)).catch(
    (error: unknown) => {
      throw error instanceof RangeError
        ? badInput(`${name} is larger than 512 MiB`, 'Split it.')
        : fileError(error, `read ${name}`);
    },
  );
  if (isZstd(bytes)) await loadZstd();
  return decompress(bytes, name);
}

/**
 * Removes the code fences from text pasted out of Markdown. They become blank lines, so that line
 * numbers stay correct.
 */
function withoutFence(text: string): string {
  return text.startsWith('```') ? text.replace(/(?<![^\n])```\w*(?![^\n])/g, '') : text;
}

/** Reads UTF-8, UTF-16 with a byte order mark, and any other bytes as Windows-1252. */
export function textFile(path: string, name: string, content: Buffer): InputFile {
  if (content.length > constants.MAX_STRING_LENGTH) {
    throw badInput(`${name} is larger than 512 MiB`, 'Split it, or pipe it to `replay append`.');
  }
  const text = ensureString(content);
  // Output and patches are stored as they are, unless each of their characters takes two bytes.
  const bytes = text.length === content.length || isUtf8(content) ? content : Buffer.from(text);
  return {
    path,
    name,
    form: 'text',
    bytes,
    sha256: sha256(bytes),
    text: withoutFence(text.replace(/\r+\n|\r/g, '\n')),
    isUtf8: isUtf8(bytes),
  };
}

/** Reads an input of any form: text, a ZIP archive or a folder. */
export async function readInput(path: string): Promise<InputFile> {
  const name = path === '-' ? 'standard input' : path;
  if (path !== '-' && existsSync(`${path}/.`)) {
    return { ...textFile(path, name, Buffer.alloc(0)), form: 'folder' };
  }
  const bytes = await readDecompressed(path, name);
  const signature = bytes.toString('hex', 0, 4);
  if (![ZIP_SIGNATURE, OLD_OFFICE_SIGNATURE].includes(signature)) {
    return textFile(path, name, bytes);
  }
  return { path, name, form: 'zip', bytes, sha256: sha256(bytes), text: '', isUtf8: false };
}

export function notTextError({ form, name, path, bytes }: InputFile): ReplayError {
  if (form === 'folder') {
    return badInput(
      `${name} is a folder`,
      `Name the files in it, as in ${path.replace(/\/$/, '')}/*.`,
    );
  }
  const saveHint = 'Save the results as .xlsx or CSV, and import that.';
  if (bytes.toString('hex', 0, 4) === OLD_OFFICE_SIGNATURE) {
    return badInput(`${name} is an .xls workbook, or an Office file with a password`, saveHint);
  }
  return bytes.includes('opendocument.spreadsheet')
    ? badInput(`${name} is an .ods workbook`, saveHint)
    : badInput(`${name} is a workbook or an archive that cannot be read here`, saveHint);
}

export async function readTextInput(path: string): Promise<InputFile> {
  const file = await readInput(path);
  if (file.form !== 'text') throw notTextError(file);
  return file;
}

/** Builds a bad-input error that names the file and, if it is known, the line. */
export function problemAt(
  file: InputFile,
  line: number | undefined,
  problem: string,
  hint?: string,
): ReplayError {
  return badInput(`${file.name}${line === undefined ? '' : `, line ${line}`}: ${problem}`, hint);
}

export function requireNoNul(file: InputFile): void {
  const at = file.text.indexOf('\0');
  if (at < 0) return;
  throw problemAt(
    file,
    file.text.slice(0, at).split('\n').length,
    'it holds a NUL byte, so it is damaged or is not text',
    'If it is UTF-16 without a byte order mark, save it as UTF-8.',
  );
}

/**
 * A default arm or task name: the file's name without its extension, or the folder's name if the
 * file is just `results.json`.
 */
export function nameFromPath(file: InputFile, flag: '--arm' | '--task'): string {
  if (file.path === '-' || file.path.startsWith('/dev/')) {
    throw badInput(`${file.name} does not name its ${flag.slice(2)}`, `Name it with ${flag}.`);
  }
  const stem = basename(file.path).replace(
    /(\.(jsonl?|ndjson|csv|tsv|xlsx|txt|log))?(\.gz|\.zst)?$/i,
    '',
  );
  if (stem !== '' && basename(file.path) !== 'results.json') return stem;
  const folder = dirname(resolve(file.path));
  return basename(basename(folder) === 'results' ? dirname(folder) : folder) || 'results';
}

/** Reads JSON Lines that a running process may still be appending to. */
import type * as z from 'zod/mini';
import { isObject } from '../../../ledgers/events/events.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import {
  firstJsonLine,
  jsonValues,
  looksLikeJson,
  tryJsonDocument,
  validateJson,
} from '../../system/input/json.js';

export interface ParsedLine<Value> {
  line: number;
  value: Value;
}

const DETECT_LINES = 3;

/**
 * For detection. Tries several leading lines, so that a file with a broken first line is still
 * recognised and the error names that line.
 */
export function anyLeadingLineFits(
  file: InputFile,
  fits: (line: Record<string, unknown>) => boolean,
  lineCount = DETECT_LINES,
) {
  const matches = (value: unknown) => isObject(value) && fits(value);
  let remaining = lineCount;
  for (const [text] of file.text.matchAll(/(?:^|\n)[ \t]*\{[^\n]*/g)) {
    if (matches(firstJsonLine({ ...file, text }))) return true;
    if (--remaining === 0) break;
  }
  return matches([tryJsonDocument(file)].flat()[0]);
}

function withoutTornTail(file: InputFile, warnings: string[]): InputFile {
  const cut = file.text.lastIndexOf('\n') + 1;
  const tail = file.text.slice(cut);
  if (cut === 0 || !/^\s*\{/.test(tail) || firstJsonLine({ ...file, text: tail })) return file;
  const text = file.text.slice(0, cut);
  warnings.push(
    `line ${text.split('\n').length} is unfinished and was left out; import the file again if it grows`,
  );
  return { ...file, text };
}

export function parseLines<Schema extends z.ZodMiniType>(
  file: InputFile,
  schema: Schema,
  warnings: string[],
): ParsedLine<z.infer<Schema>>[] {
  if (file.text.trim() === '') throw problemAt(file, undefined, 'it is empty');
  const intactFile = withoutTornTail(file, warnings);
  const values = jsonValues(intactFile).flatMap((each) =>
    Array.isArray(each.value) && looksLikeJson(intactFile) ? each.children() : [each],
  );
  return values.map(({ line, value }) => ({
    line,
    value: validateJson(file, schema, value, { line }),
  }));
}

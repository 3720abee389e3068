/**
 * Parses JSON input, as one document or as JSON Lines, and keeps line numbers for messages. Only LF
 * ends a line. The patterns here avoid `.` and the `m` flag, for which U+2028 and U+2029 end a line
 * too, because a JSON string may hold those.
 */
import {
  getNodeValue,
  parseTree,
  printParseErrorCode,
  type Node,
  type ParseError,
} from 'jsonc-parser';
import { parse } from 'ndjson';
import type * as z from 'zod/mini';
import { schemaProblem } from '../../../ledgers/events/schema-problem.js';
import { problemAt, requireNoNul, type InputFile } from './input-file.js';
import { findTooDeepLine, MAX_NESTING } from './nesting.js';

export interface JsonNode {
  line: number;
  value: unknown;
  /** Set when the value is a member of an object. */
  key?: string;
  /** The items or members of a document's array or object. */
  children(): JsonNode[];
}

/** Python writes NaN and Infinity without quotes. They become null, which means unknown. */
function withoutNaN(text: string): string {
  if (!/NaN|Infinity/.test(text)) return text;
  return text.replace(/"[^"\\\n]*(?:\\.[^"\\\n]*)*"|-?\b(?:NaN|Infinity)\b/g, (token) =>
    token.startsWith('"') ? token : 'null',
  );
}

export function looksLikeJson({ text }: InputFile): boolean {
  return /^(\n*(#|\/\/)[^\n]*\n)*\s*(\{|\[\s*[{[\]"/])/.test(text);
}

function tryParseJson(text: string): unknown {
  try {
    return findTooDeepLine(text) === null ? JSON.parse(withoutNaN(text)) : undefined;
  } catch {
    return undefined;
  }
}

/** Recognises JSON Lines even if the first line is broken. */
function isJsonLines(text: string): boolean {
  const [first = '', second] = text.trim().split(/\n\s*\n|\n/, 2);
  if (second === undefined || !first.startsWith('{')) return false;
  return (
    tryParseJson(first) !== undefined ||
    (second.startsWith('{') && tryParseJson(second) !== undefined)
  );
}

const noChildren = () => [];

function parseJsonLines(file: InputFile, text: string): JsonNode[] {
  const lines = text
    .split('\n')
    .map((content, index) => ({ line: index + 1, content: content.trim() }))
    .filter(({ content }) => content !== '');
  // ndjson would take a line of `null` for the end of its stream.
  const rows = lines.filter(({ content }) => content !== 'null');

  // It parses all that it is given before `write` returns. Its error does not name the line, but
  // the number of rows that it has parsed by then does.
  const parser = parse();
  const badLines: (number | undefined)[] = [];
  parser.on('error', () => badLines.push(rows[parser.readableLength]?.line));
  parser.write(rows.map(({ content }) => `${content}\n`).join(''));
  if (badLines.length > 0) {
    throw problemAt(file, badLines[0], 'it is not JSON', 'Mend or remove the line.');
  }
  return lines.map(({ line, content }) => ({
    line,
    value: content === 'null' ? null : (parser.read() as unknown),
    children: noChildren,
  }));
}

function lineFinder(text: string): (offset: number) => number {
  const starts = [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
  return (offset) => {
    let [low, high] = [0, starts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle;
    }
    return low + 1;
  };
}

function parseDocument(file: InputFile, text: string): JsonNode {
  const lineAt = lineFinder(text);
  const errors: ParseError[] = [];
  const locate = (node: Node): JsonNode => {
    const [key, member]: (Node | undefined)[] =
      node.type === 'property' ? (node.children ?? []) : [undefined, node];
    return {
      line: lineAt(node.offset),
      key: key?.value as string | undefined,
      value: member && (getNodeValue(member) as unknown),
      children: () => (member?.children ?? []).map(locate),
    };
  };
  try {
    const root = parseTree(text, errors, { allowTrailingComma: true });
    if (root && errors.length === 0) return locate(root);
  } catch (error) {
    // Mismatched brackets can overflow the parser's stack despite the depth check. The first
    // mismatch is then already in `errors`.
    if (!(error instanceof RangeError)) throw error;
  }
  const code = errors[0] ? printParseErrorCode(errors[0].error) : 'ValueExpected';
  const cause = code.replace(/\B[A-Z]/g, ' $&').toLowerCase();
  const hint =
    code === 'EndOfFileExpected' ? 'Put each object on one line: jq -c .' : 'Mend the file there.';
  throw problemAt(file, lineAt(errors[0]?.offset ?? 0), `it is not JSON (${cause})`, hint);
}

/**
 * The file's text without NaN, Infinity or comment lines (no line of valid JSON starts like a
 * comment). Throws if it is nested too deeply.
 */
export function normaliseJson(file: InputFile): string {
  requireNoNul(file);
  const text = withoutNaN(file.text).replace(/(?<![^\n])(#|\/\/)[^\n]*/g, '');
  const line = findTooDeepLine(text);
  if (line === null) return text;
  throw problemAt(file, line, `its JSON is nested too deeply, past ${MAX_NESTING} levels`);
}

const valuesCache = new WeakMap<InputFile, JsonNode[]>();

/** The file's top-level values: one for a document, many for JSON Lines. */
export function jsonValues(file: InputFile): JsonNode[] {
  let values = valuesCache.get(file);
  if (!values) {
    const text = normaliseJson(file);
    values = isJsonLines(text) ? parseJsonLines(file, text) : [parseDocument(file, text)];
    valuesCache.set(file, values);
  }
  return values;
}

const documentCache = new WeakMap<InputFile, unknown>();

/** For detection: the file as one JSON value, or undefined. Much faster than `jsonValues`. */
export function tryJsonDocument(file: InputFile): unknown {
  if (!documentCache.has(file)) {
    documentCache.set(file, looksLikeJson(file) ? tryParseJson(file.text) : undefined);
  }
  return documentCache.get(file);
}

/** For detection: the first value of JSON Lines, or undefined. */
export function firstJsonLine({ text }: InputFile): unknown {
  return tryParseJson(/^\s*(\{[^\n]*)/.exec(text)?.[1] ?? '');
}

/** The file's only JSON value. If the file is not valid JSON, the error names the line. */
export function jsonDocument(file: InputFile): unknown {
  const value = tryJsonDocument(file);
  if (value !== undefined) return value;
  const [first, second] = jsonValues(file);
  if (second) {
    throw problemAt(
      file,
      second.line,
      'a second JSON value starts here',
      'Give each its own file.',
    );
  }
  return first?.value;
}

/**
 * Throws unless `value` fits the schema. Returns `value` itself, so fields that the schema does not
 * name are kept.
 */
export function validateJson<Schema extends z.ZodMiniType>(
  file: InputFile,
  schema: Schema,
  value: unknown,
  { line, at }: { line?: number; at?: string } = {},
): z.infer<Schema> {
  const problem = schemaProblem(schema, value, at);
  if (problem !== null) throw problemAt(file, line, problem.replace(/^: /, ''));
  return value as z.infer<Schema>;
}

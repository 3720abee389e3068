/**
 * Reads YAML or JSON, and reports each problem with its line and key path. Messages never quote a
 * value, because the value may be an API key.
 */
import { existsSync } from 'node:fs';
import {
  isAlias,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  type ErrorCode,
  type YAMLError,
  visit,
  type Document,
} from 'yaml';
import type * as z from 'zod/mini';
import { badInput, messageOf, type ReplayError } from '../../ledgers/errors.js';
import { redactor } from '../../ledgers/events/redact.js';
import { readTextInput, requireNoNul } from '../system/input/input-file.js';

/** The keys that lead to a value. */
export type KeyPath = readonly PropertyKey[];

export interface ParsedYaml {
  value: Map<unknown, unknown>;
  /** Formats the file, line and key path of a value for a message. */
  locate: (at: KeyPath) => string;
}

const MAX_BYTES = 64 * 2 ** 20;
const MAX_PROBLEMS = 8;
export const DOCS_HINT =
  'docs/reference/sweep-file.md lists the keys, and `replay init` writes an example.';
/** Grader keys that hold free-form JSON, whose numbers must stay numbers. */
const JSON_KEYS = ['options', 'append', 'set'];

function keepScalarsAsText(document: Document): void {
  visit(document, {
    Scalar(role, node, ancestors) {
      if (typeof node.value === 'symbol' || (node.value === null && role !== 'key')) return;
      const isJson = ancestors.some((pair, depth) => {
        const owner = ancestors[depth - 1];
        return (
          isPair(pair) &&
          JSON_KEYS.includes(String(pair.key)) &&
          isMap(owner) &&
          (owner.has('kind') || owner.has('field'))
        );
      });
      if (role === 'key' || !isJson) node.value = node.source ?? '';
    },
  });
}

/** The offset in the text of the deepest key in `at` that the document contains. */
function offsetOf(document: Document, at: KeyPath): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const key of at) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node)
      ? node.items.find((each) => isScalar(each.key) && each.key.value === key)
      : undefined;
    node = pair ? pair.value : isSeq(node) && typeof key === 'number' ? node.items[key] : undefined;
    const target: unknown = pair?.key ?? node;
    if (isNode(target)) offset = target.range?.[0] ?? offset;
  }
  return offset;
}

function describeIssue(
  issue: z.core.$ZodIssue,
  parentPath: KeyPath = [],
): { at: KeyPath; what: string }[] {
  const at = [...parentPath, ...issue.path];
  if (issue.code === 'unrecognized_keys') {
    return [{ at: [...at, issue.keys[0] ?? ''], what: issue.message }];
  }
  if (issue.code === 'invalid_union') {
    // Report the alternative whose type the value matches, since its errors are the most specific.
    const intendedIssues = issue.errors.find((issues) =>
      issues.some(({ code, path }) => code !== 'invalid_type' || path.length > 0),
    );
    const [first = []] = issue.errors;
    if (issue.errors.length > 0) {
      return (intendedIssues ?? first).flatMap((each) => describeIssue(each, at));
    }
  }
  return [{ at, what: issue.input === undefined ? 'is missing' : issue.message }];
}

export function formatKeyPath(at: KeyPath): string {
  const parts = at.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key) || '""'}`));
  return parts.join('').replace(/^\./, '');
}

const SYNTAX_HINTS: Partial<Record<ErrorCode, string>> = {
  DUPLICATE_KEY: 'Keep one of the two, or rename the other.',
  TAB_AS_INDENT: 'Indent with spaces.',
  MULTIPLE_DOCS: 'Remove that line, or give each sweep a file of its own.',
  RESOURCE_EXHAUSTION: 'Move long data into files of its own.',
  BAD_INDENT: 'Give the items of one list or mapping the same indentation.',
  BAD_DQ_ESCAPE: 'In "double quotes" a backslash starts an escape. Use \'single quotes\'.',
};

function syntaxHint({ code, message }: YAMLError, text: string): string {
  if (/^\s*[[{]/.test(text) && code !== 'DUPLICATE_KEY') {
    return 'Check the commas, quotes and brackets there.';
  }
  return (
    SYNTAX_HINTS[message.includes('sequence may not') ? 'BAD_INDENT' : code] ??
    'Quote text that holds ": " or " #", or that starts with a sign such as {, [, * or @.'
  );
}

/** With `listKey`, a file that is a list is read as if the list stood under that key. */
export function parseYaml(text: string, path: string, listKey?: string): ParsedYaml {
  const lines = new LineCounter();
  const document = parseDocument(text, { lineCounter: lines, merge: true, prettyErrors: false });
  const lineAt = (offset: number) => `${path}, line ${Math.max(1, lines.linePos(offset).line)}`;
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const what =
      error.code === 'MULTIPLE_DOCS'
        ? 'a second document starts here'
        : error.code === 'RESOURCE_EXHAUSTION'
          ? 'it is nested too deep'
          : error.message.split(/: ["']?\S+$/)[0];
    throw badInput(`${lineAt(error.pos[0])}: ${what ?? ''}`, syntaxHint(error, text));
  }
  keepScalarsAsText(document);
  let value: unknown;
  try {
    value = document.toJS({ mapAsMap: true, maxAliasCount: 1e6 });
  } catch (thrown) {
    throw badInput(`${path}: ${messageOf(thrown)}`);
  }
  if (listKey !== undefined && Array.isArray(value)) {
    const locate = ([, ...at]: KeyPath) =>
      `${lineAt(offsetOf(document, at))}: ${formatKeyPath(at) || 'the list'}`;
    return { value: new Map([[listKey, value]]), locate };
  }
  if (!(value instanceof Map)) throw badInput(`${path} is not a sweep file`, DOCS_HINT);
  // Top-level keys that start with `x-` or `$` are ignored. They hold YAML anchors and editor
  // settings such as `$schema`.
  for (const key of value.keys()) if (/^(x-|\$)/.test(String(key))) value.delete(key);
  return { value, locate: (at) => `${lineAt(offsetOf(document, at))}: ${formatKeyPath(at)}` };
}

export async function readYaml(path: string, listKey?: string): Promise<ParsedYaml> {
  if (existsSync(`${path}/.`)) throw badInput(`${path} is a folder`, 'Name the sweep file in it.');
  const file = await readTextInput(path);
  const { text, isUtf8 } = file;
  if (text.startsWith('{"seq":0,')) {
    throw badInput(`${path} is a ledger`, 'Name the sweep file, and the ledger with --ledger.');
  }
  if (text.length > MAX_BYTES) throw badInput(`${path} is larger than 64 MiB`, 'Split the sweep.');
  requireNoNul(file);
  if (!isUtf8) throw badInput(`${path} is not UTF-8`, 'Save it as UTF-8.');
  return parseYaml(text, path, listKey);
}

export function problemAt(
  { locate }: ParsedYaml,
  at: KeyPath,
  what: string,
  hint?: string,
): ReplayError {
  const line = `${locate(at)}${/^(is|needs|holds|names|may) /.test(what) ? '' : ':'} ${what}`;
  return badInput(redactor(process.env)(line), hint);
}

export function parseWithSchema<Schema extends z.ZodMiniType>(
  yaml: ParsedYaml,
  schema: Schema,
  hint: string,
): z.output<Schema> {
  const parsed = schema.safeParse(yaml.value, { reportInput: true });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues
    .flatMap((issue) => describeIssue(issue))
    .slice(0, MAX_PROBLEMS);
  throw badInput(
    problems.map(({ at, what }) => problemAt(yaml, at, what).message).join('\n  '),
    hint,
  );
}

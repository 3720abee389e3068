/** Parses the `data` of a harness's `stream.event`, in which `fd` and `n` are optional. */
import { findNodeAtLocation, parseTree } from 'jsonc-parser';
import { badInput } from '../../ledgers/errors.js';
import { eventProblem, type EventData } from '../../ledgers/events/events.js';
import { isTooDeep, valueProblem } from '../../ledgers/events/values.js';

const FIELDS = ['fd', 'n', 'json', 'text', 'base64', 'eol'];

/** The `json` of an input line as its sender wrote it, so that no digit or key order is lost. */
function jsonText(json: unknown, inputLine: string | undefined): string {
  const problem =
    inputLine === undefined || isTooDeep(json) ? valueProblem(json, 'data.json') : null;
  if (problem !== null) throw badInput(problem, 'Send the line as "text".');
  const serialised = JSON.stringify(json);
  const containsSerialised = (line: string) =>
    /^[{["]/.test(serialised) && line.includes(`"json":${serialised}`);
  if (inputLine === undefined || containsSerialised(inputLine)) return serialised;
  const tree = parseTree(inputLine);
  const node = tree && findNodeAtLocation(tree, ['data', 'json']);
  return node ? inputLine.slice(node.offset, node.offset + node.length) : serialised;
}

function bytesOf({ json, text, base64 }: EventData<'stream.event'>, inputLine?: string): Buffer {
  if (base64 !== undefined) {
    const bytes = Buffer.from(base64, 'base64');
    if (bytes.toString('base64') === base64) return bytes;
    throw badInput('data.base64 is not padded base64');
  }
  if (/\p{Surrogate}/u.test(text ?? '')) {
    throw badInput('data.text is not Unicode', 'Send its bytes as "base64".');
  }
  return Buffer.from(text ?? jsonText(json, inputLine));
}

export function parseOutputLine(run: string, given: Record<string, unknown>, inputLine?: string) {
  const unknownField = Object.keys(given).find((key) => !FIELDS.includes(key));
  if (unknownField) throw badInput(`data.${unknownField} is not one of ${FIELDS.join(', ')}`);
  const data = { ...given, fd: given.fd ?? 1, n: given.n ?? 0 } as EventData<'stream.event'>;
  const problem = eventProblem({ type: 'stream.event', run, data });
  if (problem !== null) throw badInput(problem);
  const n = data.n === given.n ? data.n : undefined;
  return { fd: data.fd, eol: data.eol, n, bytes: bytesOf(data, inputLine) };
}

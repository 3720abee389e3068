/** Opens an Inspect AI log, either a JSON document or a `.eval` archive. */
import * as z from 'zod/mini';
import { maybeAmount, maybeText, name, positive } from '../../../ledgers/events/fields.js';
import { fields, list } from '../../../projections/agents/fields.js';
import { problemAt, textFile, type InputFile } from '../../system/input/input-file.js';
import { jsonDocument, validateJson } from '../../system/input/json.js';
import { sniffJsonObject } from '../base/files.js';
import { openArchive } from './archive.js';

const NEWEST_VERSION = 2;
const HEADER_MEMBERS = ['header.json', '_journal/start.json'];

const anyObject = z.nullish(z.record(z.string(), z.unknown()));
const usageSchema = z.nullish(
  z.record(
    z.string(),
    z.object({
      input_tokens: maybeAmount,
      output_tokens: maybeAmount,
      total_tokens: maybeAmount,
      input_tokens_cache_read: maybeAmount,
      input_tokens_cache_write: maybeAmount,
      reasoning_tokens: maybeAmount,
      total_cost: maybeAmount,
    }),
  ),
);

const headerSchema = z.object({
  status: maybeText,
  eval: z.object({
    task: name,
    model: name,
    task_id: maybeText,
    run_id: maybeText,
    created: maybeText,
    task_args: anyObject,
    model_args: anyObject,
    model_generate_config: anyObject,
    model_roles: anyObject,
    config: anyObject,
  }),
  plan: anyObject,
  results: anyObject,
  stats: z.nullish(z.object({ model_usage: usageSchema })),
});

const sampleSchema = z.object({
  id: z.union([z.string(), z.number()], 'expected a string or a number'),
  epoch: positive,
  uuid: maybeText,
  scores: z.nullish(
    z.record(
      z.string(),
      z.object({ value: z.optional(z.unknown()), explanation: z.optional(z.unknown()) }),
    ),
  ),
  model_usage: usageSchema,
  total_time: maybeAmount,
});

export type ModelUsage = z.infer<typeof usageSchema>;
export type Header = z.infer<typeof headerSchema>;
export type Sample = z.infer<typeof sampleSchema> & Record<string, unknown>;

export interface InspectLog {
  header: Header;
  /** Yielded one at a time, because the samples' events make up most of a log and are not kept. */
  samples: AsyncIterable<Sample> | Iterable<Sample>;
}

export function isLog(file: InputFile): boolean {
  if (file.form === 'zip') return HEADER_MEMBERS.some((member) => file.bytes.includes(member));
  const { task, model } = fields(sniffJsonObject(file, /"eval"\s*:\s*\{/).eval);
  return task !== undefined && model !== undefined;
}

function headerOf(file: InputFile, value: unknown): Header {
  const { version } = fields(value);
  if (typeof version === 'number' && version > NEWEST_VERSION) {
    const problem = `it is an Inspect log of version ${version}, and the newest known is ${NEWEST_VERSION}`;
    throw problemAt(file, undefined, problem, 'Upgrade replay, or import its results as a table.');
  }
  return validateJson(file, headerSchema, value);
}

function samplesOf(file: InputFile, values: unknown): Sample[] {
  return validateJson(file, z.array(sampleSchema), values ?? [], { at: 'samples' });
}

async function openArchivedLog(file: InputFile): Promise<InspectLog> {
  const archive = await openArchive(file);
  const readMember = async (path: string) =>
    textFile(file.path, `${file.name}, ${path}`, await archive.read(path));
  const headerPath = HEADER_MEMBERS.find((path) => archive.names.includes(path));
  if (headerPath === undefined) {
    const problem = `it has neither ${HEADER_MEMBERS.join(' nor ')}, so it is not an Inspect log`;
    throw problemAt(file, undefined, problem, 'If it holds logs, unpack it first.');
  }
  async function* samples() {
    const paths = archive.names.filter((path) => /^samples\/.*\.json$/s.test(path));
    for (const path of paths) {
      const part = await readMember(path);
      yield validateJson(part, sampleSchema, jsonDocument(part));
    }
    if (paths.length > 0 || !archive.names.includes('summaries.json')) return;
    const part = await readMember('summaries.json');
    yield* samplesOf(part, list(jsonDocument(part)));
  }
  const headerFile = await readMember(headerPath);
  return { header: headerOf(headerFile, jsonDocument(headerFile)), samples: samples() };
}

export async function openLog(file: InputFile): Promise<InspectLog> {
  if (file.form === 'zip') return openArchivedLog(file);
  const root = jsonDocument(file);
  return { header: headerOf(file, root), samples: samplesOf(file, fields(root).samples) };
}

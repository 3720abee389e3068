/**
 * Imports harness-kit's `--out` folder: an opencode stream and a sidecar (`.result.json`) for each
 * run, and a manifest.
 */
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { fileError } from '../../../ledgers/errors.js';
import { count, maybeAmount, maybeText, name, positive } from '../../../ledgers/events/fields.js';
import type { ParsedOutput, RunEnding } from '../../../projections/agents/agent.js';
import { measuresOf } from '../../../projections/agents/conduct/measures.js';
import { opencode } from '../../../projections/agents/opencode.js';
import { eventsIn } from '../../../projections/agents/transcript.js';
import { compareText, unique } from '../../../projections/base/collections.js';
import {
  HARNESS_KIT,
  MANIFEST,
  StreamMetrics,
} from '../../../projections/compat/harness-kit-metrics.js';
import { recordOf } from '../../record/result.js';
import { readTextInput, type InputFile } from '../../system/input/input-file.js';
import { jsonDocument, tryJsonDocument, validateJson } from '../../system/input/json.js';
import { splitOutputLines } from '../agent-output/import.js';
import { readLogFile } from '../base/files.js';
import type { ImportedData, ImportedRun, Importer } from '../base/importer.js';
import { applyArmOption, shortDigest } from '../base/settings.js';
import { mismatchWarnings } from '../base/totals.js';

/** The baseline arm comes first. */
const ARMS = ['off', 'on'];
const RUN_FILE = /^((.+)-(on|off)-0*([1-9]\d{0,5}))(\.result)?\.json$/s;

const paths = z.optional(z.array(z.string()));
const sidecarSchema = z.object({
  id: name,
  arm: z.enum(ARMS),
  i: positive,
  correct: z.nullable(z.boolean()),
  why: maybeText,
  timedOut: z.optional(z.boolean()),
  code: z.nullish(z.int()),
  wall: maybeAmount,
  seconds: maybeAmount,
  steps: z.optional(count),
  /** When harness-kit resumes, it overwrites this number with an empty list. */
  tools: z.optional(z.union([count, z.array(z.unknown())])),
  inputTokens: maybeAmount,
  contextTokens: maybeAmount,
  text: maybeText,
  escaped: paths,
  read_outside: paths,
  sweep_ledger: z.optional(z.object({ run: name })),
});
type Sidecar = z.infer<typeof sidecarSchema>;
const manifestSchema = z.object({
  v: z.literal(1),
  suiteHash: maybeText,
  task: maybeText,
  fingerprint: maybeText,
  model: maybeText,
  reps: z.nullish(positive),
  timeoutMs: maybeAmount,
});

function findRuns(folder: string) {
  let names: string[];
  try {
    names = readdirSync(folder);
  } catch (error) {
    throw fileError(error, `read ${folder}`);
  }
  const runs = names.flatMap((file) => {
    const [, stem, task = '', arm = '', rep] = RUN_FILE.exec(file) ?? [];
    return stem
      ? [[stem, { path: join(folder, stem), task, arm, seed: Number(rep) - 1 }] as const]
      : [];
  });
  return [...new Map(runs).values()].sort(
    (a, b) => compareText(a.task, b.task) || a.seed - b.seed || compareText(a.arm, b.arm),
  );
}

/**
 * harness-kit grades any run that has a step, even if its stream ends in a provider error, so the
 * stream's own errors take precedence.
 */
function endingOf(
  { status, reason, cause }: ParsedOutput,
  steps: number,
  sidecar: Sidecar | undefined,
): RunEnding {
  const streamEnding = { status, reason, cause };
  if (!sidecar || status === 'quota' || status === 'error') return streamEnding;
  if (sidecar.timedOut) {
    return steps > 0
      ? { status: 'timeout', reason: null }
      : { status: 'dead', reason: 'nothing came before the time limit' };
  }
  if (sidecar.why?.startsWith('capped')) return { status: 'capped', reason: null };
  if (status === 'interrupted' && sidecar.code) {
    return { status: 'error', reason: 'it crashed before the end of the turn' };
  }
  return sidecar.correct !== null || sidecar.why?.startsWith('no verdict')
    ? { status: 'completed', reason: null }
    : streamEnding;
}

async function readRun(
  { path, ...fromFileName }: ReturnType<typeof findRuns>[number],
  model: string | null | undefined,
  warnings: string[],
): Promise<ImportedRun | []> {
  const [stream, sidecarFile] = await Promise.all(
    [`${path}.json`, `${path}.result.json`].map(async (each) =>
      existsSync(each) ? readTextInput(each) : undefined,
    ),
  );
  const isSidecarValid = sidecarFile !== undefined && tryJsonDocument(sidecarFile) !== undefined;
  if (sidecarFile && !isSidecarValid) {
    warnings.push(`${sidecarFile.name} is not whole JSON, so its run has no verdict`);
  }
  const sidecar = isSidecarValid
    ? validateJson(sidecarFile, sidecarSchema, tryJsonDocument(sidecarFile))
    : undefined;
  if (!stream && !sidecar) return [];

  const events = (stream?.text ?? '').split('\n').flatMap((text) => eventsIn({ text }));
  const [reader, counter] = [opencode.reader(), new StreamMetrics()];
  for (const event of events) {
    reader.stdout(event);
    counter.read(event);
  }
  const [reading, figures] = [reader.finish(null), counter.finish()];
  const isOpencodeStream = figures.steps > 0 || events.some((event) => opencode.recognises(event));
  if (isOpencodeStream && sidecar) {
    const totals = mismatchWarnings([
      ['steps', sidecar.steps, figures.steps],
      ['contextTokens', sidecar.contextTokens, figures.contextTokens],
    ]);
    warnings.push(
      ...totals.map(
        (warning) =>
          `${sidecarFile?.name ?? ''}: ${warning.replace('its runs give', 'its stream gives')}`,
      ),
    );
  }

  const { cause, ...ending } = endingOf(
    reading,
    isOpencodeStream ? figures.steps : (sidecar?.steps ?? 0),
    sidecar,
  );
  const {
    id = fromFileName.task,
    arm = fromFileName.arm,
    i = fromFileName.seed + 1,
    correct,
    why,
    tools,
    inputTokens,
    contextTokens,
    escaped = [],
    read_outside = [],
  } = sidecar ?? {};
  const pass = ending.status === 'completed' ? (correct ?? null) : null;
  const record = recordOf({
    ...ending,
    task: id,
    arm,
    seed: i - 1,
    pass,
    checks: pass === null ? undefined : [{ name: HARNESS_KIT, pass, reason: why }],
    answer: reading.answer ?? sidecar?.text,
    wallSeconds: sidecar?.wall ?? figures.seconds,
    toolCalls: isOpencodeStream ? reading.toolCalls : typeof tools === 'number' ? tools : null,
    usd: reading.usd,
    // A sidecar has no output tokens, and does not separate cache reads from cache writes.
    tokens:
      reading.tokens ??
      (inputTokens
        ? { input: inputTokens, cacheRead: Math.max(0, (contextTokens ?? 0) - inputTokens) }
        : null),
  });
  record.start.agent = {
    kind: opencode.name,
    model,
    stream: isOpencodeStream || !stream?.text.trim() ? undefined : 'text',
  };
  if (isOpencodeStream) record.end.measures = measuresOf(reading);
  if (escaped.length + read_outside.length > 0) {
    record.end.outside = { reads: read_outside, writes: escaped };
  }
  if (record.receipt) record.receipt.complete = isOpencodeStream && reading.complete;
  return {
    ...record,
    end: { ...record.end, cause },
    exportOf: sidecar?.sweep_ledger?.run,
    file: stream ?? sidecarFile,
    output: stream && splitOutputLines(stream.bytes, 1, 0),
  };
}

async function readManifest(folder: string) {
  if (!existsSync(join(folder, MANIFEST))) return null;
  const file = await readTextInput(join(folder, MANIFEST));
  const { suiteHash, task, fingerprint, model, reps, timeoutMs } = validateJson(
    file,
    manifestSchema,
    jsonDocument(file),
  );
  return { suiteHash, task, fingerprint, model, reps, timeoutMs };
}

async function readFolder(folder: InputFile, { arm }: { arm?: string }): Promise<ImportedData> {
  const { path } = folder;
  const manifest = await readManifest(path);
  const [runs, warnings]: [ImportedRun[], string[]] = [[], []];
  for (const found of findRuns(path)) {
    runs.push(...[await readRun(found, manifest?.model, warnings)].flat());
  }
  const tasks = unique(runs.map(({ start }) => start.task)).map((id) => ({ id }));
  const { model, suiteHash, fingerprint } = manifest ?? {};
  const origin = {
    settings: model ? [`model:${model}`] : undefined,
    content: suiteHash ? `${HARNESS_KIT}:${shortDigest([suiteHash, fingerprint])}` : undefined,
  };
  return {
    runs: applyArmOption(
      folder,
      runs.map((run) => ({ ...run, ...origin })),
      arm,
    ),
    kept: manifest && runs.length > 0 ? [manifest] : [],
    plan: { tasks, arms: ARMS.map((arm) => ({ name: arm })), seeds: manifest?.reps ?? 1 },
    warnings,
  };
}

/**
 * The file name is not enough, because our ATIF export of arms `on` and `off` has names of the same
 * form.
 */
function isHarnessKitRun({ path }: { path: string }): boolean {
  if (existsSync(`${path}.result.json`)) return true;
  const [first = ''] = readLogFile(`${path}.json`).text.split('\n', 1);
  return eventsIn({ text: first }).some((event) => opencode.recognises(event));
}

export const harnessKit: Importer = {
  kind: HARNESS_KIT,
  forms: ['folder'],
  acceptedOptions: [],
  detect: ({ path }) => existsSync(join(path, MANIFEST)) || findRuns(path).some(isHarnessKitRun),
  read: readFolder,
};

/**
 * Imports ab-bench-v2's checkpoints and paired reports. Each result is also stored as it was
 * written, so that export can reproduce it.
 */
import { basename } from 'node:path';
import * as z from 'zod/mini';
import { count, maybeText, name, share } from '../../../ledgers/events/fields.js';
import type { RunEnding } from '../../../projections/agents/agent.js';
import { classifyFailure } from '../../../projections/agents/failure.js';
import { fields } from '../../../projections/agents/fields.js';
import { formatList } from '../../../projections/base/format.js';
import { comparisonPlanFields } from '../../../projections/compat/ab-bench/comparisons.js';
import { AB_BENCH, NO_VERDICT, SCHEMA } from '../../../projections/compat/ab-bench/results.js';
import { recordOf } from '../../record/result.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import {
  jsonDocument,
  normaliseJson,
  tryJsonDocument,
  validateJson,
} from '../../system/input/json.js';
import { dumps } from '../../ui/text/python-json.js';
import type { ImportedData, ImportedRun, Importer } from '../base/importer.js';
import { applyArmOption } from '../base/settings.js';
import { loads } from './python-json.js';

const CHECKPOINT_LINE = /\{\s*"key":\s*"(?:[^"\\\n]|\\.)*\|\d+",\s*"result":/g;
const DETECT_CHARACTERS = 10_000;

const amount = z.optional(z.number().check(z.nonnegative()));
const resultSchema = z.object({
  errored: z.boolean(),
  reason: maybeText,
  capability_pass: z.boolean(),
  discipline_score: share,
  discipline_pass: z.boolean(),
  metrics: z.optional(
    z.object({
      status_bucket: z.optional(name),
      tokens: amount,
      wall_time_seconds: amount,
      num_turns: amount,
      files_changed: amount,
    }),
  ),
  seed: z.optional(count),
});
const reportSchema = z.object({
  schema: z.literal(SCHEMA),
  stamp: maybeText,
  model: maybeText,
  host: maybeText,
  corpus: maybeText,
  seeds: z.optional(count),
  arms: z.array(name),
  records: z.array(
    z.object({
      id: name,
      archetype: maybeText,
      rule: maybeText,
      arms: z.record(z.string(), z.array(z.unknown())),
    }),
  ),
});

/** ab-bench-v2 grades errored runs too, but replay leaves them unscored. */
function endingOf({ errored, reason: given, metrics }: z.infer<typeof resultSchema>): RunEnding {
  const reason = given ?? 'it errored';
  if (!errored) return { status: 'completed', reason: null };
  const [, statusPrefix, rest = null] =
    /^(timeout|capped|quota|dead|error|interrupted|no verdict)(?:: (.*))?$/s.exec(reason) ?? [];
  if (statusPrefix) {
    return {
      status: statusPrefix === NO_VERDICT ? 'completed' : (statusPrefix as RunEnding['status']),
      reason: rest,
    };
  }
  if (/^timeout after/.test(reason)) return { status: 'timeout', reason };
  const isLimit =
    /^(budget|task)_limit$/.test(metrics?.status_bucket ?? '') || /max_(budget|turns)/.test(reason);
  return isLimit
    ? { status: /timeout/.test(reason) ? 'timeout' : 'capped', reason }
    : classifyFailure(reason);
}

interface ResultLocation {
  task: string;
  arm: string;
  seed: number;
  tags?: string[];
  line?: number;
  at?: string;
}

function runOf(
  file: InputFile,
  rawResult: unknown,
  { line, at, ...cell }: ResultLocation,
  host?: string | null,
): ImportedRun {
  const abBench = dumps(rawResult, null);
  const result = validateJson(file, resultSchema, JSON.parse(abBench), { line, at });
  const {
    errored,
    capability_pass: isCapable,
    discipline_pass,
    discipline_score: discipline,
    metrics,
  } = result;
  const { cause, ...ending } = endingOf(result);
  const record = recordOf({
    ...cell,
    ...ending,
    seed: result.seed ?? cell.seed,
    ...(!errored && {
      pass: isCapable && discipline_pass,
      axes: { capability: Number(isCapable), discipline },
    }),
    // ab-bench-v2 writes 0 for an unknown value, and counts some of codex's tokens twice.
    tokens: (host !== 'codex' && metrics?.tokens) || null,
    wallSeconds: metrics?.wall_time_seconds || null,
  });
  const measures = { steps: metrics?.num_turns || undefined, filesChanged: metrics?.files_changed };
  return { ...record, end: { ...record.end, cause, measures, extra: { abBench } }, line };
}

function readReport(file: InputFile): ImportedData {
  const { schema } = fields(jsonDocument(file));
  if (schema !== SCHEMA) {
    throw problemAt(file, undefined, `its schema is not ${SCHEMA}, the one that can be read`);
  }
  const {
    stamp,
    model,
    host,
    corpus,
    seeds = 0,
    arms,
    records,
  } = validateJson(file, reportSchema, jsonDocument(file));
  const rawReport = loads(normaliseJson(file)) as Map<string, unknown>;
  const runs = (rawReport.get('records') as Map<string, Map<string, unknown[]>>[]).flatMap(
    (record, index) => {
      const { id: task = '', archetype, rule } = records[index] ?? {};
      const tags = [archetype && `archetype=${archetype}`, rule && `rule=${rule}`].flatMap(
        (tag) => tag || [],
      );
      // The result lists are emptied as they are read. The rest of the report is stored as `frame`,
      // for export.
      return [...(record.get('arms') ?? [])].flatMap(([arm, results]) =>
        results
          .splice(0)
          .map((result, seed) =>
            runOf(
              file,
              result,
              { task, arm, seed, tags, at: `records.${index}.arms.${arm}.${seed}` },
              host,
            ),
          ),
      );
    },
  );
  for (const run of runs) {
    run.start.agent = { kind: host, model };
    if (model) run.settings = [`model:${model}`];
  }
  const expected = records.length * arms.length * seeds;
  return {
    runs,
    kept: [{ stamp, model, host, corpus, sha256: file.sha256, frame: dumps(rawReport, null) }],
    plan: {
      name: corpus,
      tasks: [],
      arms: arms.map((arm) => ({ name: arm })),
      seeds: 1,
      ...comparisonPlanFields(arms),
    },
    reading: 'a paired report; a run passes when both its axes do',
    warnings: [
      ...(seeds > 0 && expected !== runs.length
        ? [`its tasks, arms and seeds make ${expected} runs, but it holds ${runs.length}`]
        : []),
      ...(host === 'codex'
        ? ['its codex token counts hold cached input twice, and are left out']
        : []),
    ],
  };
}

function readCheckpoint(file: InputFile): ImportedData {
  const [runs, skipped] = [new Map<string, ImportedRun>(), [] as string[]];
  file.text.split('\n').forEach((lineText, index) => {
    // After a kill, ab-bench-v2 appends its next record to the torn line, so read only the last
    // record on the line.
    const text = lineText.slice([...lineText.matchAll(CHECKPOINT_LINE)].at(-1)?.index);
    if (lineText.trim() === '') return;
    let key: unknown;
    try {
      key = fields(JSON.parse(text)).key;
    } catch {
      skipped.push(String(index + 1));
      return;
    }
    const [, task, arm = '', seed] = /^(.+)\|([^|]+)\|(\d+)$/s.exec(String(key)) ?? [];
    if (task === undefined) throw problemAt(file, index + 1, 'its key is not task|arm|seed');
    const result = (loads(text) as Map<string, unknown>).get('result');
    runs.set(
      String(key),
      runOf(file, result, { task, arm, seed: Number(seed), line: index + 1, at: 'result' }),
    );
  });
  const arms = [...new Set([...runs.values()].map(({ start }) => start.arm))];
  return {
    runs: [...runs.values()],
    // A checkpoint's file name is a digest of the flags that ab-bench-v2 was run with.
    kept:
      runs.size > 0
        ? (/^[0-9a-f]{16}(?=\.jsonl)/.exec(basename(file.path))?.map((key) => ({ key })) ?? [])
        : [],
    plan: {
      tasks: [],
      arms: arms.map((arm) => ({ name: arm })),
      seeds: 1,
      ...comparisonPlanFields(arms),
    },
    reading: 'a checkpoint; a run passes when both its axes do',
    warnings:
      skipped.length > 0
        ? [
            `${skipped.length > 1 ? 'lines' : 'line'} ${formatList(skipped, 5)}: not whole JSON, so skipped`,
          ]
        : [],
  };
}

/**
 * Also looks at the start of the text, so that a truncated report is recognised and refused as a
 * broken report.
 */
function isReport(file: InputFile): boolean {
  const schema =
    /^[^[]{0,2000}"schema":\s*"([^"]*)/.exec(file.text)?.[1] ??
    fields(tryJsonDocument(file)).schema;
  return typeof schema === 'string' && schema.startsWith(AB_BENCH);
}

function isCheckpoint({ text }: InputFile): boolean {
  const start = text.slice(0, DETECT_CHARACTERS);
  return /"key":\s*"[^\n]*\|\d+"/.test(start) && start.includes('"capability_pass"');
}

export const abBench: Importer = {
  kind: AB_BENCH,
  acceptedOptions: [],
  detect: (file) => isReport(file) || isCheckpoint(file),
  read(file, { arm }) {
    const imported = isCheckpoint(file) ? readCheckpoint(file) : readReport(file);
    return { ...imported, runs: applyArmOption(file, imported.runs, arm) };
  },
};

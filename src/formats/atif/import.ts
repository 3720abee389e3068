/** Imports an ATIF trajectory, or a folder of them. Each trajectory is a run. */
import { realpathSync } from 'node:fs';
import { basename, dirname, relative, resolve } from 'node:path';
import * as z from 'zod/mini';
import { STATUSES } from '../../../ledgers/events/events.js';
import {
  count,
  maybeAmount,
  maybeText,
  name,
  positive,
  share,
} from '../../../ledgers/events/fields.js';
import { answeringModels } from '../../../ledgers/events/run-fields.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { cellKey } from '../../../projections/sweep/sweep.js';
import { recordOf } from '../../record/result.js';
import { nameFromPath, problemAt, type InputFile } from '../../system/input/input-file.js';
import { validateJson } from '../../system/input/json.js';
import { anyFileFits, isFile, listFiles, readLogFile, withoutText } from '../base/files.js';
import type { ImportedRun, Importer, ReadOptions } from '../base/importer.js';
import { applyArmOption, shortDigest } from '../base/settings.js';
import { mismatchWarnings, type TotalCheck } from '../base/totals.js';
import { withTranscript } from '../base/transcript.js';
import { addCounts, secondsBetween, spendFromCounts, type UsageCounts } from '../base/usage.js';
import { countsOf, isTrajectory, readTrajectory } from './trajectory.js';

type LoadedTrajectory = ReturnType<typeof readTrajectory> & { file: InputFile };

/**
 * The fields that `replay export` adds under `extra.sweep_ledger`, since ATIF has no place for a
 * cell or a verdict.
 */
const exportMetadataSchema = z.object({
  task: z.nullish(name),
  arm: z.nullish(name),
  seed: z.nullish(count),
  run: maybeText,
  status: z.nullish(z.enum(STATUSES)),
  reason: maybeText,
  pass: z.nullish(z.boolean()),
  score: z.nullish(share),
  scoreOnly: z.nullish(z.boolean()),
  trials: z.optional(positive),
  answered: answeringModels,
  wallSeconds: maybeAmount,
  attempt: z.nullish(count),
  corrects: maybeText,
  baseline: maybeText,
});

const loadTrajectory = (file: InputFile): LoadedTrajectory => ({
  ...readTrajectory(file),
  file: withoutText(file),
});

/**
 * Loads the trajectories among `paths`, leaving out any that is a continuation or a subagent of
 * another.
 */
function loadRootTrajectories(paths: readonly string[]): LoadedTrajectory[] {
  const all = paths.flatMap((path) => {
    const file = readLogFile(path);
    return isTrajectory(file) ? loadTrajectory(file) : [];
  });
  const parts = new Set(all.flatMap((each) => [...each.read].slice(1)));
  return all.filter(({ file }) => !parts.has(realpathSync(file.path)));
}

/**
 * If the file is a continuation or a subagent of a trajectory in the same folder, loads that
 * trajectory instead, because its totals already include the file's.
 */
function loadEnclosingTrajectory(file: InputFile): LoadedTrajectory {
  const trajectory = loadTrajectory(file);
  if (!isFile(file.path) || trajectory.root.extra?.sweep_ledger) return trajectory;
  const fileName = basename(file.path);
  const isContinuation = trajectory.root.steps.some((step) => step.is_copied_context);
  const isSuffixed = /\..+\.json$/.test(fileName);
  if (!isContinuation && !isSuffixed) return trajectory;
  const siblings = listFiles(dirname(file.path), /\.json$/, 0).filter(
    (path) =>
      basename(path) !== fileName &&
      (isContinuation || fileName.startsWith(basename(path).slice(0, -'json'.length))),
  );
  const real = realpathSync(file.path);
  return loadRootTrajectories(siblings).find((each) => each.read.has(real)) ?? trajectory;
}

function taskNameFromPath(file: InputFile): string {
  if (basename(file.path) !== 'trajectory.json') return nameFromPath(file, '--task');
  const folder = dirname(resolve(file.path));
  return basename(basename(folder) === 'agent' ? dirname(folder) : folder) || 'trajectory';
}

function warningsOf({ own, delegated, stated, missing }: LoadedTrajectory): string[] {
  const summed = addCounts([own, ...delegated]);
  const total = (what: string, part: keyof UsageCounts): TotalCheck[] => {
    const differs = mismatchWarnings([[what, stated[part], own[part] ?? null]]).length > 0;
    return differs && summed[part] !== null ? [[what, stated[part], summed[part]]] : [];
  };
  const totals = [
    ...total('prompt tokens', 'prompt'),
    ...total('completion tokens', 'completion'),
    ...total('the cost', 'usd'),
  ];
  return [
    ...(missing.length > 0
      ? [`it refers to ${formatList(missing, 3)}, which its folder lacks`]
      : []),
    ...mismatchWarnings(totals).map(
      (each) => `${each.replace('runs', 'steps')}; the larger is used`,
    ),
  ];
}

function exportMetadataOf({ file, root }: LoadedTrajectory) {
  return validateJson(file, exportMetadataSchema, root.extra?.sweep_ledger ?? {}, {
    at: 'extra.sweep_ledger',
  });
}

/**
 * In replay's own export, a cell's later attempts are retries of its earlier ones, and not further
 * seeds.
 */
function runsOf(all: readonly LoadedTrajectory[], options: ReadOptions): ImportedRun[] {
  const [byCell, byRun] = [
    new Map<string, string | undefined>(),
    new Map<unknown, string | undefined>(),
  ];
  return all.map((trajectory) => {
    const [run, { attempt, corrects, run: exportedRunId }] = [
      runOf(trajectory, options),
      exportMetadataOf(trajectory),
    ];
    const retries = (attempt ?? 1) > 1 ? byCell.get(cellKey(run.start)) : undefined;
    byCell.set(cellKey(run.start), run.id);
    byRun.set(exportedRunId, run.id);
    return { ...run, retries, corrects: corrects ? byRun.get(corrects) : undefined };
  });
}

function runOf(trajectory: LoadedTrajectory, options: ReadOptions): ImportedRun {
  const { file, root, steps, turns, stated, missing } = trajectory;
  const { name: agent, model_name: model, version } = root.agent;
  const metadata = exportMetadataOf(trajectory);
  const isOwnExport = Boolean(root.extra?.sweep_ledger);
  const record = recordOf({
    task: options.task ?? metadata.task ?? taskNameFromPath(file),
    arm: metadata.arm ?? (model ? `${agent}/${model}` : agent),
    seed: options.seed ?? metadata.seed ?? 0,
    status: metadata.status === null ? 'interrupted' : metadata.status,
    reason: metadata.reason,
    pass: options.verdict ? options.verdict === 'pass' : metadata.pass,
    score: options.verdict ? null : metadata.score,
    wallSeconds: isOwnExport
      ? metadata.wallSeconds
      : secondsBetween(steps[0]?.timestamp, steps.at(-1)?.timestamp),
    ...spendFromCounts(countsOf(trajectory)),
  });
  Object.assign(record.end, metadata.answered);
  if (record.verdict && metadata.scoreOnly && !options.verdict) {
    Object.assign(record.verdict, { scoreOnly: true, trials: metadata.trials });
  }
  // Session ids are not always unique, so the id also covers the opening steps, which stay the same
  // as the file grows.
  const opening = root.steps.slice(0, root.steps.findIndex(({ source }) => source === 'agent') + 1);
  const { task, arm, seed, run } = metadata;
  const identity = [
    [root.session_id, root.trajectory_id, agent, model],
    [task, arm, seed, run, options.task, options.seed],
    root.session_id ? opening : root.steps,
  ];
  const isIncomplete = trajectory.isCut || (missing.length > 0 && stated.prompt === null);
  return withTranscript(
    {
      ...record,
      start: { ...record.start, agent: { kind: agent, model, version } },
      receipt:
        record.receipt && isIncomplete ? { ...record.receipt, complete: false } : record.receipt,
      exportOf: run,
      id: `atif:${shortDigest(identity, 32)}`,
      file,
    },
    turns,
  );
}

export const atif: Importer = {
  kind: 'atif',
  forms: ['text', 'folder'],
  acceptedOptions: ['task', 'seed', 'verdict'],

  detect: (file) =>
    file.form === 'folder'
      ? anyFileFits(listFiles(file.path, /\.json$/), isTrajectory)
      : isTrajectory(file),

  read(file, options) {
    const isFolder = file.form === 'folder';
    const all = isFolder
      ? loadRootTrajectories(listFiles(file.path, /\.json$/))
      : [loadEnclosingTrajectory(file)];
    if (all.length > 1 && options.verdict) {
      const problem = `it holds ${all.length} trajectories, and --verdict is for one`;
      throw problemAt(file, undefined, problem, 'Import each by itself.');
    }
    const runs = runsOf(all, options);
    const baseline = all
      .map((each) => exportMetadataOf(each).baseline)
      .find((arm) => runs.some(({ start }) => start.arm === arm));
    const files = all.reduce((sum, each) => sum + Math.max(1, each.read.size), 0);
    return {
      runs: applyArmOption(file, runs, options.arm),
      plan:
        baseline && !options.arm ? { tasks: [], arms: [{ name: baseline }], seeds: 1 } : undefined,
      reading: `${plural(all.length, 'trajectory', 'trajectories')} in ${plural(files, 'file')}`,
      warnings: all.flatMap((each) =>
        warningsOf(each).map((warning) =>
          isFolder ? `${relative(file.path, each.file.path)}: ${warning}` : warning,
        ),
      ),
    };
  },
};

/** Reads an ATIF trajectory, with the continuations and subagents that it refers to. */
import { realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, sep } from 'node:path';
import * as z from 'zod/mini';
import { maybeAmount, maybeText, name } from '../../../ledgers/events/fields.js';
import type { Turn } from '../../../projections/agents/agent.js';
import { amount, fields, list, text, type Fields } from '../../../projections/agents/fields.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import { jsonDocument, validateJson } from '../../system/input/json.js';
import { textOf } from '../base/content.js';
import { findFile, isFile, readLogFile, sniffJsonObject } from '../base/files.js';
import { addCounts, usageFields, type UsageCounts } from '../base/usage.js';

const MAX_DEPTH = 32;
const anyObject = z.nullish(z.record(z.string(), z.unknown()));

const stepSchema = z.object({
  source: z.enum(['system', 'user', 'agent']),
  message: z.optional(z.unknown()),
  timestamp: maybeText,
  reasoning_content: maybeText,
  is_copied_context: z.nullish(z.boolean()),
  tool_calls: z.nullish(
    z.array(
      z.object({
        tool_call_id: z.string(),
        function_name: z.string(),
        arguments: z.optional(z.unknown()),
      }),
    ),
  ),
  observation: anyObject,
  metrics: z.nullish(
    z.object({
      prompt_tokens: maybeAmount,
      cached_tokens: maybeAmount,
      completion_tokens: maybeAmount,
      cost_usd: maybeAmount,
    }),
  ),
});

const documentSchema = z.object({
  session_id: maybeText,
  trajectory_id: maybeText,
  agent: z.object({ name, version: maybeText, model_name: maybeText }),
  steps: z.array(stepSchema),
  final_metrics: z.nullish(
    z.object({
      total_prompt_tokens: maybeAmount,
      total_cached_tokens: maybeAmount,
      total_completion_tokens: maybeAmount,
      total_cost_usd: maybeAmount,
    }),
  ),
  continued_trajectory_ref: maybeText,
  subagent_trajectories: z.nullish(z.array(z.unknown())),
  extra: anyObject,
});

type Step = z.infer<typeof stepSchema>;
type Document = z.infer<typeof documentSchema>;

export interface Trajectory {
  root: Document;
  /** The main agent's steps across all continuations, without the steps copied as context. */
  steps: Step[];
  turns: Turn[];
  /**
   * `own` sums the main agent's steps, `delegated` has each subagent's usage, and `stated` is the
   * `final_metrics` of the last continuation.
   */
  own: UsageCounts;
  delegated: UsageCounts[];
  stated: UsageCounts;
  /** The last file names a continuation that could not be read. */
  isCut: boolean;
}

/** The real paths of the files read so far, and the references that could not be followed. */
export interface ReferenceLog {
  read: Set<string>;
  missing: string[];
}

export function isTrajectory(file: InputFile): boolean {
  return text(sniffJsonObject(file, /"ATIF-v/).schema_version)?.startsWith('ATIF-v') === true;
}

function validateDocument(file: InputFile, value: unknown, at?: string): Document {
  const version = text(fields(value).schema_version) ?? 'ATIF-v1';
  if (!/^ATIF-v1\b/.test(version)) {
    const problem = `its schema_version is ${version}, and only ATIF-v1.x is known`;
    throw problemAt(file, undefined, problem, 'Upgrade replay.');
  }
  return validateJson(file, documentSchema, value, { at });
}

function countsIn(metrics: unknown, prefix = ''): UsageCounts {
  const values = usageFields(metrics);
  // ATIF has no field for cache-write or reasoning tokens, so each tool uses a name of its own in
  // `extra`.
  const extra = (pattern: RegExp) =>
    amount(Object.entries(fields(values.extra)).find(([key]) => pattern.test(key))?.[1]);
  return {
    prompt: amount(values[`${prefix}prompt_tokens`]),
    cached: amount(values[`${prefix}cached_tokens`]),
    completion: amount(values[`${prefix}completion_tokens`]),
    usd: amount(values[`${prefix}cost_usd`]),
    written: extra(/^(total_)?cache_(creation|write)(_input)?_tokens$/),
    reasoning: extra(/^(total_)?reasoning(_output)?_tokens$/),
  };
}

/**
 * The larger of the stated and the summed value for each count, because steps may omit calls and
 * stated totals may omit subagents.
 */
export function countsOf({ own, delegated, stated }: Trajectory): UsageCounts {
  const summed = addCounts([own, ...delegated]);
  const larger = (part: keyof UsageCounts) => {
    const known = [stated[part], summed[part]].filter((value) => typeof value === 'number');
    return known.length > 0 ? Math.max(...known) : null;
  };
  return {
    prompt: larger('prompt'),
    cached: larger('cached'),
    completion: larger('completion'),
    usd: larger('usd'),
    written: larger('written'),
    reasoning: larger('reasoning'),
  };
}

const resultsOf = (step: Step): Fields[] => list(step.observation?.results).map(fields);

function turnsOf(step: Step): Turn[] {
  const messageText = textOf(step.message);
  if (step.source !== 'agent') {
    return step.source === 'user' ? [{ role: 'user', text: messageText }] : [];
  }
  const calls = (step.tool_calls ?? []).map((call) => ({
    id: call.tool_call_id,
    name: call.function_name,
    input: call.arguments,
  }));
  const outputs = resultsOf(step)
    .filter(({ content }) => content !== undefined && content !== null)
    .map(({ source_call_id: id, content }): Turn => {
      return { role: 'tool', callId: text(id) ?? '', text: textOf(content) };
    });
  const reasoning = text(step.reasoning_content);
  return [{ role: 'assistant', text: text(messageText), reasoning, calls }, ...outputs];
}

/**
 * A log is untrusted, so a reference is followed only within the log's own folder. Returns null if
 * the file is missing or was already read.
 */
function followReference(
  from: InputFile,
  reference: string,
  referenceLog: ReferenceLog,
): InputFile | null {
  const path = findFile(join(dirname(from.path), reference));
  const real = from.path !== '-' && !isAbsolute(reference) && path && realpathSync(path);
  if (!real || !real.startsWith(join(realpathSync(dirname(from.path)), sep))) {
    referenceLog.missing.push(reference);
    return null;
  }
  if (referenceLog.read.has(real)) return null;
  referenceLog.read.add(real);
  return readLogFile(path);
}

function collectTrajectory(
  first: InputFile,
  root: Document,
  referenceLog: ReferenceLog,
  depth: number,
): Trajectory {
  if (depth > MAX_DEPTH) {
    throw problemAt(first, undefined, `its subagents are nested more than ${MAX_DEPTH} deep`);
  }
  const steps: Step[] = [];
  const turns: Turn[] = [];
  const delegated: UsageCounts[] = [];
  function addSubagent(file: InputFile, value: unknown, at?: string): void {
    const subagent = collectTrajectory(
      file,
      validateDocument(file, value, at),
      referenceLog,
      depth + 1,
    );
    for (const turn of subagent.turns) turns.push({ ...turn, subagent: true });
    delegated.push(countsOf(subagent));
  }

  for (let [file, part] = [first, root]; ;) {
    const embedded = new Set(part.subagent_trajectories);
    const byId = new Map([...embedded].map((each) => [fields(each).trajectory_id, each]));
    for (const step of part.steps.filter(({ is_copied_context }) => !is_copied_context)) {
      steps.push(step);
      for (const turn of turnsOf(step)) turns.push(turn);
      const references = resultsOf(step).flatMap((each) => list(each.subagent_trajectory_ref));
      for (const { trajectory_id: id, trajectory_path: path } of references.map(fields)) {
        const inline = id ? byId.get(id) : undefined;
        if (embedded.delete(inline)) addSubagent(file, inline, 'subagent_trajectories');
        const referencedFile =
          !inline && typeof path === 'string' && followReference(file, path, referenceLog);
        if (referencedFile) addSubagent(referencedFile, jsonDocument(referencedFile));
      }
    }
    for (const unreferenced of embedded) addSubagent(file, unreferenced, 'subagent_trajectories');
    const next =
      part.continued_trajectory_ref &&
      followReference(file, part.continued_trajectory_ref, referenceLog);
    if (!next) {
      const own = addCounts(steps.map(({ metrics }) => countsIn(metrics)));
      const [stated, isCut] = [
        countsIn(part.final_metrics, 'total_'),
        next === null && Boolean(part.continued_trajectory_ref),
      ];
      return { root, steps, turns, own, delegated, stated, isCut };
    }
    [file, part] = [next, validateDocument(next, jsonDocument(next))];
  }
}

export function readTrajectory(file: InputFile): Trajectory & ReferenceLog {
  const read = new Set(isFile(file.path) ? [realpathSync(file.path)] : []);
  const referenceLog: ReferenceLog = { read, missing: [] };
  return {
    ...collectTrajectory(file, validateDocument(file, jsonDocument(file)), referenceLog, 0),
    ...referenceLog,
  };
}

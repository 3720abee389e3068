/** The tasks of a sweep file, each with the defaults filled in. */
import { redactor } from '../../ledgers/events/redact.js';
import type { Grader } from './graders.js';
import { requirePlaceholders } from './placeholders.js';
import type { At, SweepFile } from './read.js';
import type { Setup, Solution, WorkspaceSource } from './schema.js';

export interface Task {
  id: string;
  prompt: string;
  tags: string[];
  workspace: WorkspaceSource | null;
  setup: (Setup & { wrap: string[] }) | null;
  graders: Grader[];
  /** A known right result, against which the graders are checked. */
  solution?: Solution & { wrap: string[] };
  timeoutSeconds: number;
  vars: Map<string, string>;
  premises: boolean;
  /**
   * The key path at which a field of this task is written, either in the task or under `defaults`.
   */
  at: (field: string) => At;
}

const DEFAULT_TIMEOUT_SECONDS = 600;
/** What a question to an agent counts as in a budget, if it does not say what it cost. */
export const ASSUMED_USD_PER_QUESTION = 0.1;

/**
 * Rejects a name that redaction would change, since it could never be found in the ledger again.
 */
export function requireStorableName(file: SweepFile, at: At, name: string): void {
  if (redactor(process.env)(name) !== name) {
    throw file.problem(at, 'holds what looks like a secret', 'Choose another name.');
  }
}

function withGraderDefaults(grader: Grader, wrap: string[]): Grader {
  if (grader.kind === 'judge') {
    const { reserveUsd = ASSUMED_USD_PER_QUESTION } = grader;
    return { ...grader, wrap: grader.wrap ?? wrap, reserveUsd };
  }
  return 'run' in grader || grader.kind === 'module'
    ? { ...grader, wrap: grader.wrap ?? wrap }
    : grader;
}

export function tasksOf(file: SweepFile): Task[] {
  const { defaults = {}, tasks, timeout, wrap = [] } = file.config;
  const ids = new Set<string>();
  return tasks.map((writtenTask, index) => {
    const at = (field: string): At =>
      field in writtenTask || !(field in defaults) ? ['tasks', index, field] : ['defaults', field];
    const {
      id,
      prompt,
      workspace = null,
      setup,
      solution,
      graders = [],
      ...rest
    } = { ...defaults, ...writtenTask };
    if (ids.has(id)) {
      throw file.problem(at('id'), 'is that of an earlier task', 'Give each its own.');
    }
    if (prompt === undefined) throw file.problem(at('prompt'), 'is missing');
    if (setup?.workspace !== undefined && !workspace) {
      throw file.problem(
        [...at('setup'), 'workspace'],
        `is for laying a setup over a workspace, and task ${id} has none`,
        'Give the task that folder as its workspace instead.',
      );
    }
    ids.add(id);
    requireStorableName(file, at('id'), id);

    const task: Task = {
      id,
      prompt,
      tags: [...new Set([...(defaults.tags ?? []), ...(writtenTask.tags ?? [])])],
      workspace,
      setup: setup ? { ...setup, wrap: setup.wrap ?? wrap } : null,
      graders: graders.map((grader) => withGraderDefaults(grader, wrap)),
      ...(solution && { solution: { ...solution, wrap: setup?.wrap ?? wrap } }),
      timeoutSeconds: rest.timeout ?? timeout ?? DEFAULT_TIMEOUT_SECONDS,
      vars: new Map([...(defaults.vars ?? []), ...(writtenTask.vars ?? [])]),
      premises: rest.premises ?? true,
      at,
    };
    requirePlaceholders(file, at('setup'), task.setup?.wrap ?? [], task);
    if (task.solution?.run) requirePlaceholders(file, at('solution'), task.solution.wrap, task);
    task.graders.forEach((grader, graderIndex) => {
      if ('wrap' in grader) {
        requirePlaceholders(file, [...at('graders'), graderIndex], grader.wrap ?? [], task);
      }
    });
    return task;
  });
}

/** Presents a stored run to graders. */
import { randomBytes } from 'node:crypto';
import type { Turn } from '../../../projections/agents/agent.js';
import { checkJudgeBudget } from '../../../projections/schedule/budget.js';
import { isRedacted, type EvidencePart } from '../../../projections/sweep/copies.js';
import { roundsOf } from '../../../projections/sweep/correction-rounds.js';
import { runUnderScoring } from '../../../projections/sweep/scoring-view.js';
import { streamOf, type Run } from '../../../projections/sweep/sweep.js';
import { askAgent } from '../../agents/ask.js';
import { workspacePathOf } from '../../agents/confine.js';
import type { CellContext } from '../../agents/invocation.js';
import { digestOf } from '../../config/local-files.js';
import { sandboxOf } from '../../config/sandbox.js';
import type { Task } from '../../config/tasks.js';
import {
  MissingEvidenceError,
  NoVerdictError,
  UngradableError,
  type GradingSubject,
} from '../../graders/grader.js';
import { asText } from '../../system/files/byte-paths.js';
import { gitignoreMatcher } from '../../system/files/patterns.js';
import { significantChanges } from '../../workspace/evidence.js';
import { itemContains } from '../../workspace/item.js';
import type { Evidence, WorkspaceTrees } from '../../workspace/layers.js';
import { SANDBOX_WORKSPACE } from '../../workspace/pool.js';
import { describeOmitted } from '../../workspace/size-limit.js';
import { SetupFailed } from '../attempt/starting-point.js';
import type { JobContext } from '../context/context.js';
import { readStoredOutput } from '../context/stored-output.js';

export interface SubjectOptions {
  scoring: string;
  /** Changes that were too large to store do not prevent grading if they match these patterns. */
  exclude: readonly string[];
  /** Stores the task's starting workspace, and returns its blobs. */
  fixture: () => Promise<Evidence>;
}

/**
 * Throws if the run made a file that names the workspace's path and cannot be rewritten, such as a
 * compiled program. At another path it might fail, although the run was right.
 */
function requireMovable(workspaces: WorkspaceTrees, path: string): void {
  const bound = significantChanges(workspaces).find(
    ({ after }) => after && !('root' in after) && itemContains(after, path),
  );
  if (!bound) return;
  const remedy =
    path === SANDBOX_WORKSPACE ? 'set sandbox: true' : 'try again, or set sandbox: true';
  throw new NoVerdictError(
    `${bound.path} names ${path}, where the agent worked, and that folder cannot be used here; ${remedy}`,
  );
}

/**
 * The parts of a grader's input that do not depend on a run's evidence. A judge's cost is charged
 * to `run`.
 */
export function graderTools(
  context: JobContext,
  cell: Omit<CellContext, 'directory' | 'local'>,
  run: string | null,
  scoring?: string,
): Omit<GradingSubject, 'prompt' | 'answer' | 'transcript' | 'files'> {
  const { ledger, local, capture } = context;
  return {
    ...cell,
    local,
    capture,
    ask: (question) => askAgent(context, question),
    redact: ledger.redact,
    withWorkspace({ workspaces, tree, isWrapped }, work) {
      const start = ledger.state.sweep.runs.get(run ?? '')?.start;
      const path = start?.runner ? start.workspace : undefined;
      const request = { base: workspaces.base, tree, path, isWrapped };
      return context.workspaces.withWorkspace(
        { ...request, sandbox: sandboxOf(local.file) },
        (directory) => {
          if (path && path !== workspacePathOf(directory)) requireMovable(workspaces, path);
          return work({ ...cell, local, directory });
        },
      );
    },
    async charge(usd) {
      const names = {
        charge: `judge-${randomBytes(6).toString('hex')}`,
        phase: run === null ? 'premises' : 'grade',
        scoring,
      };
      // The improvement loop checks its budget before it grades a run, but not before it checks
      // premises, so a judge that checks a premise is checked here.
      const isUnchecked = run === null && ledger.state.sweep.loop;
      const refusal = isUnchecked ? checkJudgeBudget(ledger.state, usd ?? 0, 0) : null;
      if (refusal !== null) throw new NoVerdictError(refusal);
      if (usd !== undefined) {
        await ledger.append({ type: 'cost.reserved', run, data: { ...names, usd } });
      }
      return (receipt) =>
        ledger.append({ type: 'cost.receipt', run, data: { ...names, ...receipt } });
    },
  };
}

function rethrowAsNoVerdict(error: unknown): never {
  throw error instanceof SetupFailed ? new NoVerdictError(error.message) : error;
}

/** A verdict on what a redaction left would not be a verdict on the run. */
function requireUnredacted(run: Run, part: EvidencePart): void {
  if (isRedacted(run, part)) throw new UngradableError(`text was redacted from this run's ${part}`);
}

function requireFullyStored({ changes }: WorkspaceTrees, exclude: readonly string[]): void {
  const isExcluded = gitignoreMatcher(exclude);
  const omitted = describeOmitted(
    changes.filter(
      ({ kind, path }) =>
        kind === 'omitted' && !isExcluded(asText(path), true) && !isExcluded(asText(path)),
    ),
  );
  if (omitted === null) return;
  throw new NoVerdictError(
    `its changes to ${omitted} were over evidence.maxSize, too many or unreadable, and are not stored; to grade without them, add them to evidence.exclude`,
  );
}

/**
 * The run's transcript, preceded by those of the earlier rounds whose workspace it continued in,
 * since their actions are still in effect.
 */
async function loadTranscript(
  context: JobContext,
  run: Run,
  scoring: string,
): Promise<Turn[] | null> {
  requireUnredacted(run, 'output');
  const scored = runUnderScoring(run, scoring);
  const { continues } = scored.start;
  const { reading, lines } = await readStoredOutput(context.ledger, run, streamOf(scored));
  if (lines === 0 || reading.toolCalls === null) return null;
  const earlier =
    continues && run.follows ? await loadTranscript(context, run.follows, scoring) : null;
  return [...(earlier ?? []), ...reading.transcript];
}

/** Loads a run for grading. `key` is a digest of all the run's evidence. */
export async function loadSubject(
  context: JobContext,
  run: Run,
  task: Task,
  { scoring, exclude, fixture }: SubjectOptions,
): Promise<GradingSubject & { key: string }> {
  const remeasured = run.remeasured?.get(scoring);
  const { answer, evidence } = { ...(await context.ledger.readFinish(run.id)), ...remeasured?.end };
  let transcript: Promise<Turn[] | null> | undefined;
  return {
    ...graderTools(context, { task, arm: run.start.arm, seed: run.start.seed }, run.id, scoring),
    async prompt() {
      requireUnredacted(run, 'prompt');
      return (await context.ledger.readPrompt(roundsOf(run)[0]?.id ?? run.id)) ?? task.prompt;
    },
    workspacePath: run.start.workspace,
    key: digestOf([run.id, answer, evidence, remeasured?.stream ?? run.start.agent?.stream]),
    uses: run.end?.uses,
    stream: remeasured?.stream ?? streamOf(run),
    transcript: () => (transcript ??= loadTranscript(context, run, scoring)),
    answer() {
      requireUnredacted(run, 'answer');
      // An agent launched here may finish with no answer, which is graded as empty. An imported
      // table may simply have omitted the answers.
      if (typeof answer === 'string' || run.start.runner) return answer ?? '';
      throw new MissingEvidenceError('no answer was stored with this run');
    },
    filesOrFixture: evidence
      ? undefined
      : async (read) => context.layers.open(await fixture().catch(rethrowAsNoVerdict), read),
    async files(read) {
      requireUnredacted(run, 'workspace');
      if (!evidence) {
        throw new (run.start.runner && !run.start.source ? NoVerdictError : MissingEvidenceError)(
          'no workspace was stored with this run',
        );
      }
      return context.layers.open(evidence, (workspaces) => {
        requireFullyStored(workspaces, exclude);
        return read(workspaces);
      });
    },
  };
}

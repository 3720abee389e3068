/**
 * Lets an outside optimiser have its working tree evaluated on a public task. The optimiser prints
 * a request and reads the reply from a file, so the runner stays the ledger's only writer and any
 * sandbox works.
 */
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { putBlob } from '../../ledgers/blobs.js';
import { systemCode } from '../../ledgers/errors.js';
import { fields, text, type Fields } from '../../projections/agents/fields.js';
import type { StoredLine } from '../../projections/agents/output.js';
import { eventsIn } from '../../projections/agents/transcript.js';
import { obstacleTo } from '../../projections/evolve/decide.js';
import { countedRun, jobKey, nextJobFor, type LoopJob } from '../../projections/evolve/jobs.js';
import { runRowOf } from '../../projections/runs.js';
import { formatRunKey, type RunKey } from '../../projections/sweep/loop-run-tracker.js';
import {
  commitOf,
  EVALUATION_ARM_PREFIX,
  SMOKE,
  type Generation,
} from '../../projections/sweep/loop-state.js';
import { Attempt } from '../runner/attempt/attempt.js';
import type { OutputHandler } from '../runner/attempt/run-spec.js';
import { gradeInCurrentScoring } from '../runner/grading/grade.js';
import type { JobDirectory } from '../system/processes/supervisor.js';
import type { Evidence } from '../workspace/layers.js';
import { pack } from '../workspace/pack.js';
import { trimToSize } from '../workspace/size-limit.js';
import { relocatableRoot, scanChanges, type WorkingCopy } from '../workspace/working-copy.js';
import { UnusableCommit } from './checkouts.js';
import { EVIDENCE_FOLDER } from './commit.js';
import { loopOf, type LoopRunner } from './loop-runner.js';
import { blockingProblems, createDraftCommit } from './proposal.js';
import { taskRunSpec } from './run-specs.js';

const STAGE = 'search.evaluation';
const ID = /^[\w-]{1,64}$/;

/** A request that gets an error reply. The message gives the reason. */
class RequestRefused extends Error {}

interface ShotContext {
  generation: Generation;
  seat: string;
  /** How many evaluations the seat may request in this shot. */
  allowed: number;
}

/** Evaluations in progress, by run key, since two seats may request the same one at once. */
const inFlight = new Map<string, Promise<void>>();

export class EvaluationHandler implements OutputHandler {
  readonly env: { REPLAY_REPLIES: string };
  private requestCount = 0;
  private isOpen = true;
  private queue = Promise.resolve();

  constructor(
    private readonly runner: LoopRunner,
    private readonly shot: ShotContext,
    private readonly workspace: { directory: JobDirectory; copy: WorkingCopy; start: Evidence },
  ) {
    this.env = { REPLAY_REPLIES: join(workspace.directory.folder, 'replies') };
    mkdirSync(this.env.REPLAY_REPLIES);
  }

  onLine(line: StoredLine): void {
    const request = fields(line.text.includes('"replay.evaluate"') ? eventsIn(line)[0] : null);
    if (request.type !== 'replay.evaluate') return;
    const id = typeof request.id === 'number' ? String(request.id) : (text(request.id) ?? '');
    this.queue = this.queue.then(async () => {
      if (!this.isOpen) return;
      const answer = await this.evaluate(request, id).catch((error: unknown) => {
        if (error instanceof RequestRefused) return { error: error.message };
        this.reply(id, { error: 'the runner is stopping' });
        throw error;
      });
      this.reply(id, answer);
    });
    this.queue.catch(() => undefined);
  }

  close(): Promise<void> {
    this.isOpen = false;
    return this.queue;
  }

  private reply(id: string, answer: object): void {
    const path = join(this.env.REPLAY_REPLIES, `${ID.test(id) ? id : 'error'}.json`);
    try {
      writeFileSync(`${path}.partial`, `${JSON.stringify(answer)}\n`, { flag: 'wx' });
      renameSync(`${path}.partial`, path);
    } catch (error) {
      // The seat can write to the folder, so a file-system error here must not stop the runner.
      if (systemCode(error) === undefined) throw error;
    }
  }

  private validateRequest(
    { task = this.shot.generation.smoke.task, seed = 0 }: Fields,
    id: string,
  ) {
    const { allowed } = this.shot;
    if (!ID.test(id)) throw new RequestRefused('id needs 1 to 64 letters, digits, _ or -');
    // A private task gets the same message as an unknown task, so that its existence is not
    // revealed.
    if (typeof task !== 'string' || !loopOf(this.runner).plan.public.includes(task)) {
      throw new RequestRefused('task names no public task');
    }
    if (typeof seed !== 'number' || !Number.isSafeInteger(seed) || seed < 0) {
      throw new RequestRefused('seed needs a whole number from 0');
    }
    if (++this.requestCount > allowed) {
      throw new RequestRefused(`this seat may ask for ${allowed} evaluations in a shot`);
    }
    return { phase: SMOKE, task, seed };
  }

  private async commitWorkingTree(): Promise<string> {
    const { runner, shot, workspace } = this;
    const { maxBytes } = runner.experiment.settings.evidence;
    const items = trimToSize(await scanChanges(workspace.copy, [`/${EVIDENCE_FOLDER}/`]), maxBytes);
    const changes = await putBlob(
      runner.context.ledger.path,
      pack(items, relocatableRoot(workspace.copy)),
    );
    const draft = await createDraftCommit(
      runner,
      { ...workspace.start, changes },
      shot.generation,
      shot.seat,
    );
    const [problem] = draft ? blockingProblems(draft) : [];
    if (problem) throw new RequestRefused(problem.reason);
    return draft?.commit ?? commitOf(loopOf(runner), shot.generation.parent);
  }

  private async execute(job: LoopJob, commit: string): Promise<void> {
    const { runner } = this;
    const obstacle = obstacleTo(runner.decisionInput(), job);
    if (obstacle) {
      throw new RequestRefused(
        obstacle.reason === 'budget' ? 'the budget allows no more' : 'it cannot run now',
      );
    }
    runner.busy.set(jobKey(job), job);
    try {
      if (job.do === 'grade') await gradeInCurrentScoring(runner, job.run);
      if (job.do === 'launch') {
        await new Attempt(runner, await taskRunSpec(runner, job.runKey, STAGE, commit)).execute();
      }
    } finally {
      runner.busy.delete(jobKey(job));
    }
  }

  /**
   * A run that was already paid for, before a kill or by another seat, is reused from the ledger.
   */
  private async runAndGrade(runKey: RunKey, commit: string): Promise<void> {
    for (const step of ['launch', 'grade']) {
      const job = nextJobFor(this.runner.context.ledger.state, runKey, STAGE);
      if (job?.do === step) await this.execute(job, commit);
    }
  }

  private async evaluate(request: Fields, id: string): Promise<object> {
    const { checkouts, context } = this.runner;
    const [wanted, commit] = [this.validateRequest(request, id), await this.commitWorkingTree()];
    const runKey = {
      ...wanted,
      arm: EVALUATION_ARM_PREFIX + (await checkouts.contentDigest(commit)).slice(0, 12),
    };
    await checkouts.armAt(commit, runKey.arm).catch((error: unknown) => {
      throw error instanceof UnusableCommit
        ? new RequestRefused(`${error.stage}: ${error.message}`)
        : error;
    });
    const key = formatRunKey(runKey);
    const completion = (inFlight.get(key) ?? Promise.resolve()).then(() =>
      this.runAndGrade(runKey, commit),
    );
    inFlight.set(
      key,
      completion.catch(() => undefined),
    );
    await completion;

    const run = countedRun(context.ledger.state, runKey);
    if (!run?.end) throw new RequestRefused('it cannot run now');
    const [scoring = context.ledger.state.sweep.scoring] = run.verdicts.keys();
    const { task, seed, status, reason, pass, score, usd, tokens, wallSeconds } = runRowOf(
      run,
      scoring,
    );
    // A tainted run's answer may quote what it read.
    const answer = run.end.taints
      ? null
      : ((await context.ledger.readFinish(run.id))?.answer ?? null);
    const checks = run.verdicts.get(scoring)?.checks ?? [];
    return { task, seed, status, reason, pass, score, checks, answer, usd, tokens, wallSeconds };
  }
}

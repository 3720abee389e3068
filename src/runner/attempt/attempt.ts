/** One run of an agent, from creating its workspace to storing its evidence. */
import { randomBytes } from 'node:crypto';
import type { EventData } from '../../../ledgers/events/events.js';
import { machine } from '../../../ledgers/machine.js';
import type { ParsedOutput } from '../../../projections/agents/agent.js';
import { measuresOf } from '../../../projections/agents/conduct/measures.js';
import { priceFor, receiptOf } from '../../../projections/agents/receipt.js';
import {
  classifyRun,
  defaultIdleSeconds,
  wasRefusedAtStart,
  type RunLimits,
  type RunOutcome,
} from '../../../projections/agents/run-outcome.js';
import {
  critiqueOf,
  roundsOf,
  runToCorrect,
} from '../../../projections/sweep/correction-rounds.js';
import { PREFLIGHT } from '../../../projections/sweep/health.js';
import { isFinal, type Run } from '../../../projections/sweep/sweep.js';
import { workspacePathOf } from '../../agents/confine.js';
import type { AgentInfo } from '../../agents/driver.js';
import { driverOf } from '../../agents/index.js';
import {
  describeModelSettings,
  prepareInvocation,
  type Invocation,
} from '../../agents/invocation.js';
import { sandboxOf } from '../../config/sandbox.js';
import type { JobDirectory } from '../../system/processes/supervisor.js';
import type { Evidence } from '../../workspace/layers.js';
import { rebaseCopy, type WorkingCopy } from '../../workspace/working-copy.js';
import { outputRecorder } from '../context/outputs.js';
import { checkEscapes, checkFixtures } from '../guards/guards.js';
import { findTaints } from '../guards/taints.js';
import { getRequired, type ReadyArm, type ReadyTask } from '../planning/experiment.js';
import { collectChanges } from './collect-changes.js';
import { keepWorkspace } from './kept-workspace.js';
import { findUses } from './find-uses.js';
import { resetTime } from './reset-time.js';
import { endingEvents, type EndingEvents } from './run-ending.js';
import type { JobRunner, RunSpec } from './run-spec.js';
import { SetupFailed } from './starting-point.js';
import { watchAgent, type WatchResult } from './watch-agent.js';

const PREFLIGHT_PROMPT = 'Reply with the single word ok. Use no tools.';
const PREFLIGHT_SECONDS = 180;
/** The login works again, so the cell is run again and its route stays open. */
const LOGIN_RENEWED: RunOutcome = {
  status: 'interrupted',
  cause: 'login',
  reason: 'its login was being renewed by another run',
};

export class Attempt {
  private readonly run = randomBytes(6).toString('hex');
  private readonly task: ReadyTask;
  private readonly arm: ReadyArm;
  private readonly facts: AgentInfo;
  /** The earlier run that this one corrects, if this run is a correction round. */
  private readonly correctedRun: Run | undefined;
  private readonly reusesWorkspace: boolean;
  private readonly isPreflight: boolean;

  constructor(
    private readonly runner: JobRunner,
    private readonly spec: RunSpec,
  ) {
    ({ task: this.task, arm: this.arm, facts: this.facts } = spec);
    this.isPreflight = spec.phase === PREFLIGHT;
    this.correctedRun = spec.cell && !this.isPreflight ? runToCorrect(spec.cell) : undefined;
    this.reusesWorkspace = this.correctedRun !== undefined && !this.arm.declared.rounds?.reset;
  }

  async execute(): Promise<void> {
    const { context, startingPoints } = this.runner;
    let start: Evidence;
    try {
      start = { ...(await startingPoints.prepare(this.task, this.arm)), ...this.spec.layers };
    } catch (error) {
      if (!(error instanceof SetupFailed)) throw error;
      const trips = await checkFixtures([this.task], context.ledger.state);
      return trips.length > 0
        ? context.ledger.append(...trips)
        : this.recordLaunchFailure('setup', error.message);
    }
    const changed = await this.arm.changedFile();
    if (changed !== null) {
      return this.recordLaunchFailure('arm', `${changed} has changed since this runner started`);
    }
    const { changes } = { ...start, ...(this.reusesWorkspace && this.correctedRun?.end?.evidence) };
    delete start.changes;
    const request = {
      sandbox: sandboxOf(context.local.file),
      // What the earlier round built may name the path at which it was built.
      path: this.reusesWorkspace ? this.correctedRun?.start.workspace : undefined,
      isWrapped: this.arm.declared.wrap.length > 0,
    };
    const run = () =>
      context.layers.open({ ...start, ...(changes && { changes }) }, ({ base, before, after }) =>
        context.workspaces.withWorkspace({ ...request, base, tree: after }, (directory, copy) =>
          this.launch(directory, rebaseCopy(copy, before), start),
        ),
      );
    await this.arm.whileRunning(run, outputRecorder(context));
  }

  private startedEvent(overrides: Partial<EventData<'run.started'>>) {
    const { seed, stage, cell } = this.spec;
    const agent = {
      kind: this.arm.declared.agent.kind,
      stream: this.arm.stream,
      ...this.facts,
      // The user may change these while the sweep runs.
      settings: describeModelSettings(this.arm),
    };
    const attemptFields = overrides.phase
      ? {}
      : {
          attempt: (cell?.run?.attempt ?? 0) + 1,
          ...(this.correctedRun && {
            follows: this.correctedRun.id,
            continues: this.reusesWorkspace,
          }),
        };
    const data = {
      task: this.task.id,
      arm: this.arm.name,
      seed,
      stage,
      route: this.arm.route,
      agent,
      runner: this.runner.context.supervisor.mark,
      ...attemptFields,
      ...overrides,
    };
    return { type: 'run.started', run: this.run, data } as const;
  }

  private recordLaunchFailure(cause: string, reason: string): Promise<void> {
    const { run } = this;
    const { cell, phase } = this.spec;
    return this.runner.context.ledger.append(
      this.startedEvent(cell ? {} : { phase }),
      { type: 'cost.receipt', run, data: { usd: 0, tokens: { total: 0 }, complete: true } },
      { type: 'run.finished', run, data: { status: 'error', cause, reason } },
    );
  }

  private limits(): RunLimits {
    const { idleSeconds, graceSeconds } = this.runner.experiment.settings;
    const timeoutSeconds = Math.min(
      this.task.timeoutSeconds,
      this.isPreflight ? PREFLIGHT_SECONDS : Infinity,
    );
    const runnerCapsCost = driverOf(this.arm.declared.agent.kind).costCappedBy === 'runner';
    return {
      timeoutSeconds,
      graceSeconds,
      idleSeconds:
        idleSeconds ?? (this.arm.stream === 'text' ? null : defaultIdleSeconds(timeoutSeconds)),
      usd: runnerCapsCost ? (this.spec.usdPerRun ?? null) : null,
    };
  }

  private receipt(reading: ParsedOutput, unserved = false) {
    const { prices } = this.runner.experiment.settings;
    const price = priceFor(prices, reading.model, this.facts.model, this.arm.name);
    return receiptOf(reading, { price, prices, login: this.facts.login, unserved });
  }

  /**
   * Adjusts the outcome. A run that did not use the arm as declared becomes an error: part of the
   * arm failed to load, or the model changed. A preflight that timed out counts as dead.
   */
  private checkOutcome(outcome: RunOutcome, { loadProblem, reading }: WatchResult): RunOutcome {
    const { ledger } = this.runner.context;
    if (loadProblem !== null) {
      return { status: 'error', reason: loadProblem, cause: this.isPreflight ? 'arm' : 'unloaded' };
    }
    if (this.isPreflight && outcome.status === 'timeout') return { ...outcome, status: 'dead' };
    const [earlierModel, currentModel] = [
      ledger.state.servedBy.get(this.arm.name)?.model,
      reading.model,
    ];
    const isBuiltInAgent = this.arm.declared.agent.kind !== 'command';
    if (
      !isBuiltInAgent ||
      !isFinal(outcome.status) ||
      !earlierModel ||
      !currentModel ||
      earlierModel === currentModel
    ) {
      return outcome;
    }
    return {
      status: 'error',
      cause: 'arm',
      reason: `the model is now ${currentModel}, and its results so far are of ${earlierModel}; name that one in agent.model`,
    };
  }

  private prompt(): string {
    const verdict = this.correctedRun?.correction;
    if (this.isPreflight) return PREFLIGHT_PROMPT;
    return verdict
      ? `${this.task.prompt}\n\n${critiqueOf(verdict, this.arm.declared.rounds ?? {})}`
      : this.task.prompt;
  }

  private async launch(directory: JobDirectory, copy: WorkingCopy, start: Evidence): Promise<void> {
    const { run, task, arm, spec, correctedRun } = this;
    const { phase, seed, usdPerRun } = spec;
    const { context } = this.runner;
    const prompt = this.prompt();
    const round = correctedRun ? roundsOf(correctedRun).length : 0;
    const command = prepareInvocation(
      arm,
      { local: arm.local, directory, task, arm: arm.name, seed },
      { prompt, phase, round, model: this.facts.model, usdPerRun },
    );

    // A route may have been blocked, or the budget spent, while the workspace was being written.
    context.supervisor.throwIfHalted();
    const started = this.startedEvent({
      prompt,
      workspace: workspacePathOf(directory),
      ...(phase !== 'run' && { phase }),
    });
    if (!(await spec.recordStart(started))) return;

    const startedMs = Date.now();
    const outputHandler = spec.createOutputHandler?.(directory, copy, start);
    const result = await watchAgent(context, {
      run,
      command: { ...command, env: { ...command.env, ...spec.env, ...outputHandler?.env } },
      stream: arm.stream,
      limits: this.limits(),
      usdOf: (reading) => this.receipt(reading).usd ?? 0,
      findLoadProblem: (line) => driverOf(arm.declared.agent.kind).detectLoadFailure(arm, line),
      onLine: (line) => outputHandler?.onLine(line),
    });
    await this.recordResult(result, command, { directory, copy, start }, startedMs).finally(() =>
      outputHandler?.close(),
    );
  }

  private async recordResult(
    result: WatchResult,
    command: Invocation,
    { directory, copy, start }: { directory: JobDirectory; copy: WorkingCopy; start: Evidence },
    startedMs: number,
  ): Promise<void> {
    const { run, arm, isPreflight } = this;
    const { context, experiment } = this.runner;
    const { ledger } = context;
    const { reading, activity, stopped, exitCode, wallSeconds } = result;
    const isText = arm.stream === 'text';
    const classify = (changedFiles: boolean) =>
      this.checkOutcome(classifyRun({ ...result, isText, changedFiles }), result);
    const logins = classify(true).cause === 'login' ? command.logins : [];
    const renewals = await Promise.all(logins.map((login) => login.wasRenewedElsewhere()));
    const outcomeIf = renewals.includes(true) ? () => LOGIN_RENEWED : classify;

    // Block the route before storing the evidence, because storing may take a while.
    const earlyOutcome = outcomeIf(true);
    if (earlyOutcome.status === 'quota') {
      const data = {
        message: earlyOutcome.reason,
        route: arm.route,
        resetsAt: resetTime(earlyOutcome, machine.nowMs()),
      };
      await ledger.append({ type: 'quota.error', run, data });
    }
    const started = getRequired(ledger.state.sweep.runs, run);
    const { outside, trips } = checkEscapes(experiment, ledger, started, reading, startedMs);
    const taints = isPreflight ? undefined : await findTaints(context, arm, command, reading);
    const measures = measuresOf(reading);
    const uses = isPreflight ? undefined : findUses(arm, this.task.prompt, copy.tree, reading);
    const endingIf = (hasChanges: boolean): EndingEvents => {
      const { status, reason, cause } = outcomeIf(hasChanges);
      const finished = {
        ...{ status, reason, cause, stopped, exitCode, wallSeconds, outside, taints },
        taintsChecked: reading.toolCalls && !isPreflight ? true : undefined,
        version: reading.version || undefined,
        model: reading.model ?? this.facts.model,
        models: reading.models,
        reroutedFrom: reading.reroutedFrom,
        answer: status === 'completed' ? reading.answer : null,
        toolCalls: reading.toolCalls,
        measures,
        uses,
        workers: reading.workers,
        evidence: { ...start },
      };
      // A refused request did no work, so release its reservation; otherwise repeated probes would
      // use up the budget. Its recorded cost stays unknown.
      const wasRefused =
        !activity.modelResponded &&
        !hasChanges &&
        (status === 'quota' || (isPreflight && status !== 'completed'));
      const receipt = this.receipt(
        reading,
        !isText && wasRefusedAtStart({ status, cause }, activity),
      );

      const released = { type: 'cost.reserved', run, data: { usd: 0, tokens: 0 } } as const;
      const billed = { type: 'cost.receipt', run, data: receipt } as const;
      return { before: [...trips, ...(wasRefused ? [released] : []), billed], finished };
    };
    const endings = { changed: endingIf(true), unchanged: endingIf(false) };
    const evidence = { ...experiment.settings.evidence, exclude: [...this.spec.exclude] };
    const ended = { directory, evidence, endings, lines: result.lines };
    const isWorthKeeping = !isPreflight && isFinal(earlyOutcome.status);
    const release = isWorthKeeping ? keepWorkspace(context, started, ended) : null;

    const changes = await collectChanges(context, copy, evidence, !isPreflight);
    // In a sandbox, a fixture is out of the agent's reach unless a path has been opened for writing.
    const mayReachFixture = sandboxOf(context.local.file)?.write.length !== 0;
    const fixtureTrips = mayReachFixture ? await checkFixtures([this.task], ledger.state) : [];
    await ledger.append(...fixtureTrips, ...endingEvents(ledger, run, endings, changes));
    release?.();
  }
}

/**
 * Has an agent write the tasks' prompts, on a budget. Each call is a run in a ledger of its own, so
 * that after a kill the answers are reused and the money that is spent still counts.
 */
import { randomBytes } from 'node:crypto';
import { formatUsd, plural } from '../../projections/base/format.js';
import { round, sum } from '../../projections/statistics/summary.js';
import { allCharges, hasKnownCost, usdOf } from '../../projections/sweep/spend.js';
import { askAgent, describeFailure, type Reply } from '../agents/ask.js';
import { loadAskedAgent } from '../config/asked-agent.js';
import type { LocalFiles } from '../config/local-files.js';
import { ASSUMED_USD_PER_QUESTION, tasksOf } from '../config/tasks.js';
import type { RunnerContext } from '../runner/context/context.js';
import { RunnerLedger } from '../runner/context/runner-ledger.js';
import { findAnswerProblem, questionAbout } from './prompt-question.js';
import type { Repository } from './repository.js';
import { subjectOf, type KeptTask } from './select-tasks.js';

const PHASE = 'prompts';
const TIMEOUT_SECONDS = 300;
const MAX_FAILURES_IN_A_ROW = 2;

export interface PromptJob {
  context: RunnerContext;
  /** The sweep file as it is with the commit messages' prompts. Its agent is the writer. */
  local: LocalFiles;
  repository: Repository;
  ledgerPath: string;
  budgetUsd: number;
}

export interface WrittenPrompts {
  /** All the tasks, each with its `promptNote`. */
  tasks: KeptTask[];
  writtenCount: number;
  /** Why the agent was not asked about all the tasks, if it was not. */
  stoppedBecause: string | null;
  budgetUsd: number;
  /** What all the calls cost, also those of earlier tries. `countedUsd` adds what is assumed. */
  spent: { usd: number | null; complete: boolean; countedUsd: number };
}

class PromptWriter {
  stoppedBecause: string | null = null;
  private failuresInARow = 0;

  constructor(
    private readonly job: PromptJob,
    private readonly ledger: RunnerLedger,
  ) {}

  /** What each call counts as. One of unknown cost counts as its reservation. */
  private amounts(): number[] {
    return allCharges(this.ledger.state.sweep).map((charge) =>
      Math.max(charge.receipt?.usd ?? 0, hasKnownCost(charge) ? 0 : (charge.reservedUsd ?? 0)),
    );
  }

  spent(): WrittenPrompts['spent'] {
    const { usd, complete } = usdOf(allCharges(this.ledger.state.sweep));
    return { usd, complete, countedUsd: round(sum(this.amounts())) };
  }

  /** The next call is expected to cost as much as the dearest so far. Null if that does not fit. */
  private nextReservation(): number | null {
    const { budgetUsd } = this.job;
    const amounts = this.amounts();
    const usd = Math.max(0, ...amounts) || Math.min(ASSUMED_USD_PER_QUESTION, budgetUsd);
    return round(sum(amounts) + usd) <= budgetUsd ? usd : null;
  }

  async storedAnswer({ id }: KeptTask): Promise<string | null> {
    const run = [...this.ledger.state.sweep.runs.values()].find(
      ({ start, end }) => start.task === id && end?.status === 'completed',
    );
    return run ? ((await this.ledger.readFinish(run.id))?.answer ?? '') : null;
  }

  private async askAndRecord(task: KeptTask, usd: number): Promise<Reply> {
    const { context, local, repository } = this.job;
    const { ledger } = this;
    const sweepTask = tasksOf(local.file).find(({ id }) => id === task.id);
    if (!sweepTask) throw new Error(`${task.id} is not in the sweep file`);
    const run = randomBytes(6).toString('hex');
    const prompt = ledger.redact(await questionAbout(repository, task));
    const reply = await askAgent(
      { ...context, local },
      {
        agent: await loadAskedAgent(local, [], {}),
        ...{ task: sweepTask, prompt, phase: PHASE, timeoutSeconds: TIMEOUT_SECONDS },
        onLaunch: () =>
          ledger.append(
            {
              type: 'run.started',
              run,
              data: { task: task.id, arm: 'writer', seed: 0, phase: PHASE, prompt },
            },
            { type: 'cost.reserved', run, data: { usd } },
          ),
      },
    );
    const { status, reason, cause, answer, receipt } = reply;
    await ledger.append(
      { type: 'cost.receipt', run, data: receipt },
      { type: 'run.finished', run, data: { status, reason, cause, answer } },
    );
    return reply;
  }

  /** The agent's answer, or null if it gave none or was not asked. */
  async ask(task: KeptTask, position: string): Promise<string | null> {
    if (this.stoppedBecause !== null) return null;
    const { context, budgetUsd } = this.job;
    const usd = this.nextReservation();
    if (usd === null) {
      this.stoppedBecause = `another prompt would not fit the budget of ${formatUsd(budgetUsd)}`;
      return null;
    }
    context.log.notice(`[${position}] writing a prompt: ${subjectOf(task.change)}`);
    const reply = await this.askAndRecord(task, usd);
    this.failuresInARow = reply.answer === null ? this.failuresInARow + 1 : 0;
    if (reply.answer !== null) return reply.answer;
    const failure = `the agent ${describeFailure(reply)}`;
    const isRefused =
      reply.status === 'quota' || reply.cause === 'login' || reply.cause === 'model';
    if (isRefused || this.failuresInARow >= MAX_FAILURES_IN_A_ROW) this.stoppedBecause = failure;
    else context.log.warn(failure);
    return null;
  }
}

export async function writePrompts(
  job: PromptJob,
  tasks: readonly KeptTask[],
): Promise<WrittenPrompts> {
  const { context, local, ledgerPath, budgetUsd } = job;
  const kind = local.file.config.agent?.kind ?? '';
  const ledger = await RunnerLedger.open(ledgerPath, context.ledger.redact, context.log);
  try {
    const writer = new PromptWriter(job, ledger);
    const { countedUsd } = writer.spent();
    context.log.notice(
      `${kind} writes the prompts of ${plural(tasks.length, 'task')}, on a budget of ${formatUsd(budgetUsd)} (--prompt-budget)` +
        (countedUsd > 0 ? `, of which ${formatUsd(countedUsd)} is used already` : ''),
    );
    const results: KeptTask[] = [];
    let writtenCount = 0;
    for (const [index, task] of tasks.entries()) {
      const answer =
        (await writer.storedAnswer(task)) ??
        (await writer.ask(task, `${index + 1}/${tasks.length}`));
      const problem = answer === null ? 'the agent wrote none' : findAnswerProblem(task, answer);
      if (answer === null || problem !== null) {
        const result = task.needsPrompt
          ? 'It has no other prompt'
          : 'This prompt is from the commit message';
        results.push({ ...task, promptNote: `${result}, since ${problem ?? ''}.` });
        continue;
      }
      writtenCount++;
      const prompt = `${answer.replace(/[ \t\r]+$/gm, '').trim()}\n`;
      results.push({
        ...task,
        prompt,
        needsPrompt: false,
        promptNote: `${kind} wrote this prompt, for ${subjectOf(task.change)}`,
      });
    }
    return {
      tasks: results,
      writtenCount,
      stoppedBecause: writer.stoppedBecause,
      budgetUsd,
      spent: writer.spent(),
    };
  } finally {
    await ledger.close();
  }
}

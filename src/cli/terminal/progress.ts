/**
 * Prints a runner's progress to stderr, from its entries and its state. On a terminal, a line of totals stays
 * below the messages.
 */
import { isType, type Entry } from '../../../ledgers/events/events.js';
import {
  formatDuration,
  formatInteger,
  formatList,
  formatUsd,
} from '../../../projections/base/format.js';
import { describeDecision } from '../../../projections/report/stopping-decision.js';
import { countCellsLeft } from '../../../projections/schedule/queue.js';
import { estimateRemainingTime } from '../../../projections/schedule/remaining-work.js';
import {
  schedulerProjection,
  type SchedulerState,
} from '../../../projections/schedule/scheduler-state.js';
import { spendSoFar } from '../../../projections/schedule/spend-so-far.js';
import { TimeLeft } from '../../../projections/schedule/time-left.js';
import { PREFLIGHT } from '../../../projections/sweep/health.js';
import { agentSpend } from '../../../projections/sweep/spend.js';
import {
  cellName,
  isGradable,
  phaseOf,
  reasonUnscored,
  type Run,
} from '../../../projections/sweep/sweep.js';
import type { Log } from '../../system/log.js';
import { formatCost } from '../../ui/views/answer.js';
import { loopProgressLine } from '../../ui/views/loop-progress.js';
import { workerProgressLine } from '../../ui/views/worker-progress.js';
import { printNotice, warn } from './output.js';

const ERASE_LINE = '\r\x1b[K';
const MAX_REASON = 200;

export class ProgressPrinter implements Log {
  /** The runner's own. It may be ahead of the entries, which come only once they are synced. */
  state = schedulerProjection.init(undefined) as SchedulerState;
  private readonly timeLeft = new TimeLeft();
  private readonly isLive = process.stderr.isTTY && process.env.TERM !== 'dumb';
  private isStarted = false;
  /** Whether this process's runner is at work, which is when there are totals to show. */
  private isRunning = false;

  /** Entries before this call are the ledger's past, which is not printed. */
  start(): void {
    this.isStarted = true;
  }

  onState = (state: SchedulerState): void => {
    this.state = state;
  };

  onEntry = (entry: Entry): void => {
    this.timeLeft.record(this.state, entry);
    if (!this.isStarted) return;
    this.isRunning ||= entry.type === 'runner.started';
    // Entries that were appended together arrive together, such as a run's end and its receipt.
    // Waiting for them all lets the run's line show its cost.
    if (this.isRunning) queueMicrotask(() => this.report(entry));
  };

  notice = (message: string): void => this.aboveTotals(() => printNotice(message));

  warn = (message: string): void => this.aboveTotals(() => warn(message));

  close(): void {
    this.erase();
    this.isRunning = false;
  }

  private aboveTotals(print: () => void): void {
    this.erase();
    print();
    this.redraw();
  }

  private erase(): void {
    if (this.isLive && this.isRunning) process.stderr.write(ERASE_LINE);
  }

  private report(entry: Entry): void {
    const run = this.state.sweep.runs.get(entry.run ?? '');
    if (isType(entry, 'sweep.decided') && this.state.open.size > 0) {
      this.notice('No more runs start. The runs in flight are paid for, so they finish.');
    }
    if (isType(entry, 'arms.retired') && entry.data.retired.length > 0) {
      this.notice(`Retired ${formatList(entry.data.retired)}: ${describeDecision(entry.data)}.`);
    }
    const news = loopProgressLine(this.state, entry) ?? workerProgressLine(entry);
    if (news !== null) this.notice(news);
    if (!run) return;
    if (isType(entry, 'run.started')) this.redraw();
    else if (isType(entry, 'verdict')) this.reportEnd(run, entry.data.pass ? 'pass' : 'fail');
    else if (isType(entry, 'grading.failed')) {
      this.reportEnd(
        run,
        `no verdict at try ${this.state.retriesUsed.get(run) ?? 1}`,
        entry.data.reason,
      );
    } else if (isType(entry, 'run.finished') || isType(entry, 'orphan.reconciled')) {
      const awaitsVerdict =
        isGradable(run) &&
        run.start.phase !== PREFLIGHT &&
        this.state.gradedTasks.has(run.start.task);
      const reason = reasonUnscored(run, this.state.sweep.scoring);
      if (!awaitsVerdict) this.reportEnd(run, run.end?.status ?? 'interrupted', reason);
    }
  }

  private reportEnd(run: Run, outcome: string, reason?: string | null): void {
    const { usd, complete } = agentSpend(run);
    const seconds = run.end?.wallSeconds;
    const facts = [outcome, seconds && formatDuration(seconds), usd && formatCost(usd, complete)]
      .filter(Boolean)
      .join(', ');
    const why = reason
      ? ` (${reason.length > MAX_REASON ? `${reason.slice(0, MAX_REASON)}…` : reason})`
      : '';
    const onWorker = run.start.worker ? ` on ${run.start.worker}` : '';
    const line = `${run.cell ? cellName(run.cell) : `${phaseOf(run.start)} of ${run.start.arm}`}${onWorker}: ${facts}${why}`;
    this.notice(this.isLive ? line : `[${this.totals()}] ${line}`);
  }

  private totals(): string {
    const { queue, plan, runner } = this.state;
    const left = estimateRemainingTime(this.state, runner?.data.concurrency ?? 1);
    const done = queue.length - countCellsLeft(this.state);
    const { usd, complete } = spendSoFar(this.state);
    const seconds = this.timeLeft.estimate(this.state, left);
    const budget = plan?.budget?.usd;
    return [
      `${formatInteger(done)}/${formatInteger(done + left.run)} done`,
      ...(left.grade > 0 ? [`${formatInteger(left.grade)} to grade`] : []),
      usd === null
        ? 'spend unknown'
        : `${formatCost(usd, complete) ?? ''}${budget ? ` of ${formatUsd(budget)}` : ' spent'}`,
      ...(seconds ? [`about ${formatDuration(seconds)} left`] : []),
    ].join(', ');
  }

  private redraw(): void {
    if (!this.isLive || !this.isRunning) return;
    const line = `${this.totals()}, ${this.state.open.size} running`;
    process.stderr.write(ERASE_LINE + line.slice(0, (process.stderr.columns || 80) - 1));
  }
}

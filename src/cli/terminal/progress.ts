/** Prints progress to stderr. On a terminal, a line of totals stays below the messages. */
import { isType, type Entry } from '../../../ledgers/events/events.js';
import { formatDuration, formatInteger, formatUsd } from '../../../projections/base/format.js';
import { estimateRemainingWork } from '../../../projections/schedule/remaining-work.js';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import { PREFLIGHT } from '../../../projections/sweep/health.js';
import { agentSpend, allCharges, usdOf } from '../../../projections/sweep/spend.js';
import { cellName, phaseOf, type Run } from '../../../projections/sweep/sweep.js';
import { printable } from '../../ui/text/printable.js';
import { formatCost } from '../../ui/views/answer.js';
import { loopProgressLine } from '../../ui/views/loop-progress.js';
import { printNotice } from './output.js';

const ERASE_LINE = '\r\x1b[K';
const MAX_REASON = 200;

export class Progress {
  private readonly isLive = process.stderr.isTTY && process.env.TERM !== 'dumb';
  private readonly announcedProbes = new Map<string, number>();

  constructor(
    private readonly state: SchedulerState,
    private readonly concurrency: number,
  ) {}

  log(line: string): void {
    if (!this.isLive) {
      printNotice(line);
      return;
    }
    process.stderr.write(`${ERASE_LINE}${printable(line)}\n`);
    this.redraw();
  }

  close(): void {
    if (this.isLive) process.stderr.write(ERASE_LINE);
  }

  onWait = ({ route, atMs }: { route: string; atMs: number }): void => {
    if (this.announcedProbes.get(route) === atMs) return;
    this.announcedProbes.set(route, atMs);
    this.log(
      `waiting ${formatDuration(Math.max(0, atMs - Date.now()) / 1000)} to try route ${route} again, at ${new Date(atMs).toISOString()}`,
    );
  };

  onEntry = (entry: Entry): void => {
    const run = this.state.sweep.runs.get(entry.run ?? '');
    if (isType(entry, 'sweep.decided') && this.state.open.size > 0) {
      this.log('The answer is known. The runs in flight are paid for, so they finish.');
    }
    const news = loopProgressLine(this.state, entry);
    if (news !== null) this.log(news);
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
      const { status = 'interrupted', reason } = run.end ?? {};
      const awaitsVerdict =
        status === 'completed' &&
        run.start.phase !== PREFLIGHT &&
        this.state.gradedTasks.has(run.start.task);
      if (!awaitsVerdict) this.reportEnd(run, status, reason);
    }
  };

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
    this.log(this.isLive ? line : `[${this.totals()}] ${line}`);
  }

  private totals(): string {
    const { queue, plan, sweep } = this.state;
    const left = estimateRemainingWork(this.state, this.concurrency);
    const { usd, complete } = usdOf(allCharges(sweep));
    const budget = plan?.budget?.usd;
    return [
      `${formatInteger(queue.length - left.run)}/${formatInteger(queue.length)} done`,
      usd === null
        ? 'spend unknown'
        : `${formatCost(usd, complete) ?? ''}${budget ? ` of ${formatUsd(budget)}` : ' spent'}`,
      ...(left.seconds ? [`about ${formatDuration(left.seconds)} left`] : []),
    ].join(', ');
  }

  private redraw(): void {
    if (!this.isLive) return;
    const line = `${this.totals()}, ${this.state.open.size} running`;
    process.stderr.write(ERASE_LINE + line.slice(0, (process.stderr.columns || 80) - 1));
  }
}

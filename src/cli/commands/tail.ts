import { firstValueFrom, takeUntil } from 'rxjs';
import { badInput } from '../../../ledgers/errors.js';
import { formatInteger } from '../../../projections/base/format.js';
import { applyAmendments } from '../../../projections/sweep/apply-amendments.js';
import { isPlannedStop } from '../../../projections/sweep/looks.js';
import { progressOf } from '../../../projections/sweep/progress.js';
import { NotInLedgerError } from '../../../projections/sweep/selection.js';
import { sweepStatus, type SweepStatus } from '../../../projections/sweep/sweep-status.js';
import { watchLedger } from '../../../replay/follow.js';
import type { Follower } from '../../../replay/follower.js';
import type { Projections } from '../../../replay/pipeline.js';
import { isAlive } from '../../system/processes/marks.js';
import { printable } from '../../ui/text/printable.js';
import { describeStop } from '../../ui/views/audit.js';
import { print, printNotice, warn } from '../terminal/output.js';
import { RowPrinter } from '../terminal/row-printer.js';
import { Screen } from '../terminal/screen.js';
import { exitOnSignals } from '../terminal/signals.js';
import { watchStdoutClosed } from '../terminal/stdout-closed.js';
import { chooseView, render, type ProjectFlags } from './show-view.js';
import { createPrinter, type Sink } from './tail-printers.js';

export interface TailFlags extends ProjectFlags {
  exitWhenDone?: boolean;
}

function statusLine({ sweep, end }: SweepStatus): string {
  const { done, planned, inFlight } = progressOf([...applyAmendments(sweep).cells.values()]);
  const state = end ? end.reason : `${formatInteger(inFlight)} in flight`;
  return printable(`${formatInteger(done)}/${formatInteger(planned)} done · ${state}`);
}

export async function tail(ledger: string, { exitWhenDone, ...flags }: TailFlags): Promise<void> {
  const onTerminal = process.stdout.isTTY;
  const { view, projection, format } = await chooseView({
    ...flags,
    format: flags.format ?? (onTerminal ? undefined : 'json'),
  });
  const emits = view.emits === true;
  if (emits && format !== 'json') {
    throw badInput(
      `${flags.project} emits rows, which are followed as JSON`,
      'Leave --format out.',
    );
  }
  const isRedrawn = onTerminal && format !== 'json' && process.env.TERM !== 'dumb';
  const screen = isRedrawn ? new Screen() : null;
  const rows = new RowPrinter();
  let status = '';
  const sink: Sink = {
    row: (value) => rows.print(value),
    warn: screen?.warn ?? warn,
    async result(value) {
      const frame = (columns?: number, isCompact?: boolean) =>
        render(view, value, format, { indent: 0, columns, isCompact, ledger });
      await (screen ? screen.show(frame, status) : print(await frame()));
    },
  };
  const printer = createPrinter(projection, emits, flags, sink);
  let [shownHead, reportedDeadPid] = ['', 0];

  /** Prints whatever has changed. Returns the sweep's ending if the command should now exit. */
  async function refresh(follower: Follower<Projections>) {
    const { damage, inode } = follower;
    const { position, pipeline } = follower.fold;
    if (damage) throw damage;
    if (inode === null) return undefined;
    const current = pipeline.result('sweepStatus', position) as SweepStatus;
    const end = (exitWhenDone && current.end) || undefined;
    if (position.head !== shownHead) {
      [shownHead, status] = [position.head, screen ? statusLine(current) : ''];
      await printer(follower, current.sweep, current.end !== null).catch((error: unknown) => {
        if (end || !(error instanceof NotInLedgerError)) throw error;
        follower.warnWaiting(error.message);
      });
    } else if (
      current.runner &&
      current.runner.pid !== reportedDeadPid &&
      isAlive(current.runner) === false
    ) {
      // The runner may have recorded its stop and exited since the file was read.
      if (follower.hasUnreadBytes) return undefined;
      reportedDeadPid = current.runner.pid;
      sink.warn('waiting for a resume, since the runner is gone and recorded no stop');
    }
    return end;
  }

  exitOnSignals();
  const projections: Projections = {
    sweepStatus,
    ...(!projection.prepare && { result: projection }),
  };
  const options = { onWarning: sink.warn, onRow: ({ row }: { row: unknown }) => sink.row(row) };
  const end = await firstValueFrom(
    watchLedger(ledger, projections, options, refresh).pipe(takeUntil(watchStdoutClosed())),
    { defaultValue: null },
  ).finally(() => screen?.close());
  if (!end || isPlannedStop(end.reason)) return;
  printNotice(`The sweep stopped early: ${describeStop(end)}`);
  process.exitCode = 2;
}

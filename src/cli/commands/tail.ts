import { firstValueFrom, takeUntil } from 'rxjs';
import { badInput } from '../../../ledgers/errors.js';
import { formatInteger } from '../../../projections/base/format.js';
import { ledgerStatus } from '../../../projections/status.js';
import { applyAmendments } from '../../../projections/sweep/apply-amendments.js';
import { wholeSweep } from '../../../projections/sweep/fold-sweep.js';
import { NotInLedgerError } from '../../../projections/sweep/selection.js';
import {
  hasEnded,
  liveProgressOf,
  type LiveProgress,
  type Status,
} from '../../../projections/sweep/sweep-status.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';
import { watchLedger } from '../../../replay/follow.js';
import type { Follower } from '../../../replay/follower.js';
import type { Projections } from '../../../replay/pipeline.js';
import { observe } from '../../system/processes/observe.js';
import { jsonLine } from '../../system/json-lines.js';
import type { Block } from '../../ui/text/document.js';
import { printable } from '../../ui/text/printable.js';
import {
  describeBriefly,
  describeOpenRuns,
  statusSentence,
  withAdvice,
} from '../../ui/views/status.js';
import { print, printNotice, warn } from '../terminal/output.js';
import { Screen } from '../terminal/screen.js';
import { exitOnSignals } from '../terminal/signals.js';
import { watchStdoutClosed } from '../terminal/stdout-closed.js';
import { chooseView, render, type ProjectFlags } from './show-view.js';
import { createPrinter, type Sink } from './tail-printers.js';

export interface TailFlags extends ProjectFlags {
  exitWhenDone?: boolean;
}

function statusLine(status: Status, progress: LiveProgress): string {
  const parts = [
    `${formatInteger(progress.done)}/${formatInteger(progress.planned)} done`,
    ...describeOpenRuns(progress),
    describeBriefly(status),
  ];
  return printable(parts.join(' · '));
}

/** Why the ledger may never change again, although its work has recorded no end. */
function waitingReason(status: Status): string | null {
  if (status.work === 'import') {
    return `waiting, since the import of ${status.subject ?? ''} is unfinished`;
  }
  return status.state === 'killed'
    ? withAdvice('waiting for a resume, since the runner is gone and recorded no stop.', status)
    : null;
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
  let status = '';
  let lead: Block[] = [];
  const sink: Sink = {
    row: (value) => print(jsonLine(value)),
    warn: screen?.warn ?? warn,
    async result(value) {
      const frame = (columns?: number, isCompact?: boolean) =>
        render(view, value, format, { indent: 0, columns, isCompact, ledger, lead });
      await (screen ? screen.show(frame, status) : print(await frame()));
    },
  };
  const printer = createPrinter(projection, emits, flags, sink);
  const isDocument = format === 'text' || format === 'markdown';
  const usesResultNow = isDocument && view.resultNow !== undefined;
  let shown = { head: '', reason: null as string | null };

  /** Prints whatever has changed. Returns the status if the command should now exit. */
  async function refresh(follower: Follower<Projections>) {
    const { damage, inode } = follower;
    const { position, pipeline } = follower.fold;
    if (damage) throw damage;
    if (inode === null) return undefined;
    const recorded = pipeline.result('wholeSweep', position) as Sweep;
    const sweep = applyAmendments(recorded);
    const { openImport } = pipeline;
    const observed = observe(sweep, { ledger, openImport, hasMore: () => follower.hasUnreadBytes });
    const statuses = ledgerStatus(sweep, flags.scoring ?? sweep.scoring, observed);
    const [current] = statuses;
    const isAtRest = hasEnded(current) || current.state === 'stopped';
    const end = exitWhenDone && isAtRest ? current : undefined;
    const line = screen
      ? statusLine(current, liveProgressOf(sweep, sweep.cells.values(), observed))
      : '';
    const [before, reason] = [shown, waitingReason(current)];
    shown = { head: position.head, reason };
    const hasNewReason = isDocument && reason !== before.reason;
    if (position.head !== before.head || line !== status || hasNewReason) {
      [status, lead] = [line, view.lead?.(statuses) ?? []];
      const show = async () =>
        usesResultNow
          ? sink.result(view.resultNow?.(recorded, position, flags, observed))
          : printer(follower, recorded, isAtRest);
      await show().catch((error: unknown) => {
        if (end || !(error instanceof NotInLedgerError)) throw error;
        follower.warnWaiting(error.message);
      });
    }
    if (reason !== null && reason !== before.reason) sink.warn(reason);
    return end;
  }

  exitOnSignals();
  const projections: Projections = {
    wholeSweep,
    ...(!projection.prepare && !usesResultNow && { result: projection }),
  };
  const options = { onWarning: sink.warn, onRow: ({ row }: { row: unknown }) => sink.row(row) };
  const end = await firstValueFrom(
    watchLedger(ledger, projections, options, refresh).pipe(takeUntil(watchStdoutClosed())),
    { defaultValue: null },
  ).finally(() => screen?.close());
  if (!end || hasEnded(end)) return;
  printNotice(withAdvice(statusSentence(end), end));
  process.exitCode = 2;
}

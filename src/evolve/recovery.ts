/** Ways to recover an improvement loop that would stop at the same point on every resume. */
import { badInput } from '../../ledgers/errors.js';
import { shellQuote } from '../../ledgers/shell-quote.js';
import { unique } from '../../projections/base/collections.js';
import { formatList } from '../../projections/base/format.js';
import { rejectionOf, staircaseOf } from '../../projections/evolve/verdicts.js';
import { BASELINE, WITHDRAWN_STAGE } from '../../projections/sweep/loop-state.js';
import type { Sweep } from '../../projections/sweep/sweep.js';
import type { RunnerLedger } from '../runner/context/runner-ledger.js';

function undecidedArms(sweep: Sweep): string[] {
  return staircaseOf(sweep, sweep.scoring)
    .steps.filter(({ verdict }) => verdict === 'undecided')
    .map(({ own }) => own.arm);
}

export async function withdrawCandidates(
  ledger: RunnerLedger,
  arms: readonly string[],
): Promise<void> {
  const { sweep } = ledger.state;
  const withdrawable = sweep.loop ? undecidedArms(sweep) : [];
  const toWithdraw = unique(arms).filter((arm) => {
    const candidate = sweep.loop?.candidates.get(arm);
    return !candidate || rejectionOf(candidate)?.stage !== WITHDRAWN_STAGE;
  });
  const invalidArm = toWithdraw.find((arm) => !withdrawable.includes(arm));
  if (invalidArm !== undefined) {
    throw badInput(
      `--withdraw names "${invalidArm}", which is no undecided candidate`,
      withdrawable.length > 0 ? `It takes ${formatList(withdrawable)}.` : 'There is none now.',
    );
  }
  const killed = { stage: WITHDRAWN_STAGE, reason: 'it was withdrawn before it had every result' };
  for (const arm of toWithdraw) {
    await ledger.append({ type: 'candidate.screened', run: null, data: { arm, killed } });
  }
}

export function recoveryHints(sweep: Sweep, ledgerPath: string): string[] {
  const runs = [...sweep.runs.values()];
  const refusedArms = undecidedArms(sweep).filter(
    (arm) =>
      runs.filter(({ start, end }) => start.arm === arm && end?.status === 'quota').length > 1,
  );
  const { cells, open } = staircaseOf(sweep, sweep.scoring).baseline;
  const failingTasks = unique(
    open.filter(({ run }) => run?.cell?.failures).map(({ task }) => task),
  );
  return [
    ...refusedArms.map(
      (arm) => `If only ${arm} is ever refused, give it up with --withdraw ${shellQuote([arm])}.`,
    ),
    ...(failingTasks.length > 0 && open.length < cells.length
      ? [
          `The ${BASELINE} needs a result on ${formatList(failingTasks, 3)}. If it always fails there, take that out of the file, and start another ledger with evolve.baselineFrom naming ${ledgerPath}, which keeps the other results.`,
        ]
      : []),
  ];
}

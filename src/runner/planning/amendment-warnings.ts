/** Warns where the sweep file and the ledger disagree about which tasks and arms count. */
import { shellQuote } from '../../../ledgers/shell-quote.js';
import { unique } from '../../../projections/base/collections.js';
import { formatList } from '../../../projections/base/format.js';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import { describeChange, exclusionOf } from '../../../projections/sweep/amendments.js';
import { applyAmendments } from '../../../projections/sweep/apply-amendments.js';
import { needsRun } from '../../../projections/sweep/sweep.js';
import type { Experiment } from './experiment.js';

/** `selection` holds the flags that choose a part of the sweep. */
export function amendmentWarnings(
  { local: { file }, tasks, arms }: Experiment,
  { sweep, identities }: SchedulerState,
  ledgerPath: string,
  selection: { tasks?: unknown; arms?: unknown; limit?: number },
): string[] {
  const done = [...applyAmendments(sweep).cells.values()].filter(
    ({ run }) => !needsRun(run) || run?.follows,
  );
  const ids = new Set(file.config.tasks.map(({ id }) => id));
  const gone = {
    task: unique(done.map(({ task }) => task)).filter(
      (id) => identities.tasks.has(id) && !ids.has(id),
    ),
    arm: unique(done.map(({ arm }) => arm)).filter(
      (name) => identities.arms.has(name) && !file.config.arms.has(name),
    ),
  };
  // A suite is converted with only what the flags choose, so the rest merely seems to be gone.
  const isPartOfSuite = file.suite && (selection.tasks ?? selection.arms ?? selection.limit);
  const goneWarnings = Object.entries(isPartOfSuite ? {} : gone)
    .filter(([, names]) => names.length > 0)
    .map(([kind, names]) => {
      const flags = names.flatMap((name) => [`--exclude-${kind}`, name]);
      const command = shellQuote(['replay', 'amend', ledgerPath, ...flags, '--reason', 'WHY']);
      const subject =
        names.length > 1 ? `${kind}s ${formatList(names)} are` : `${kind} ${formatList(names)} is`;
      return `${subject} gone from ${file.path}, but the results still count. To leave them out: ${command}`;
    });

  const skipped = [
    ...[...tasks.keys()].flatMap((task) => exclusionOf(sweep, { task }) ?? []),
    ...[...arms.keys()].flatMap((arm) => exclusionOf(sweep, { arm }) ?? []),
  ];
  return [
    ...goneWarnings,
    ...(skipped.length > 0
      ? [
          `${formatList(skipped.map(describeChange))}. Nothing excluded is run until \`replay amend --undo\` withdraws that`,
        ]
      : []),
  ];
}

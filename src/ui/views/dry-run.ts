/** What `replay run` would do. */
import { countOf } from '../../../projections/base/collections.js';
import { formatInteger, formatUsd, plural } from '../../../projections/base/format.js';
import type { RemainingWork } from '../../../projections/schedule/remaining-work.js';
import { cellsLeft, cellsToRun } from '../../../projections/schedule/queue.js';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import { sizeSweep } from '../../../projections/schedule/sizing.js';
import { exclusionOf } from '../../../projections/sweep/amendments.js';
import { cellName } from '../../../projections/sweep/sweep.js';
import { figure, section, table, text, type Block } from '../text/document.js';
import { describeForecast } from './audit.js';
import { describeSize } from './sizing.js';

const MAX_LISTED = 12;

export function dryRunOf(
  state: SchedulerState,
  ledger: string,
  remaining: RemainingWork,
  detect?: number,
) {
  const { plan, sweep } = state;
  const { name, seeds = 0, budget = {} } = plan ?? {};
  const tasks = plan?.tasks.filter(({ id }) => !exclusionOf(sweep, { task: id })) ?? [];
  const arms = plan?.arms.filter(({ name: arm }) => !exclusionOf(sweep, { arm })) ?? [];
  const left = cellsToRun(state);
  return {
    name,
    ledger,
    tasks: tasks.length,
    seeds,
    planned: state.queue.length,
    done: state.queue.length - cellsLeft(state).length,
    left: remaining,
    budget,
    ...sizeSweep(state, detect),
    arms: arms.map((arm) => ({
      arm: arm.name,
      route: arm.route ?? null,
      left: countOf(left, (cell) => cell.arm === arm.name),
    })),
    cells: left.map(({ task, arm, seed }) => ({ task, arm, seed })),
  };
}

export type SweepPlan = ReturnType<typeof dryRunOf>;

export function dryRunDocument({
  name,
  ledger,
  tasks,
  seeds,
  planned,
  done,
  left,
  budget,
  arms,
  cells,
  power,
  affordable,
}: SweepPlan): Block[] {
  const shape = `${plural(tasks, 'task')} × ${plural(arms.length, 'arm')} × ${plural(seeds, 'seed')}`;
  const limits = [
    budget.usd && `${formatUsd(budget.usd)} in all`,
    budget.usdPerRun && `${formatUsd(budget.usdPerRun)} a run`,
    budget.tokens && `${formatInteger(budget.tokens)} context tokens`,
  ].filter(Boolean);
  const spared = planned - done - left.run;
  const saving =
    spared > 0
      ? ` What is already decided spares ${plural(spared, 'cell')}, which only a resume that does not stop early would run.`
      : '';
  const next = cells.slice(0, MAX_LISTED).map(cellName);
  const more =
    cells.length > MAX_LISTED ? [`and ${formatInteger(cells.length - MAX_LISTED)} more`] : [];
  return [
    {
      kind: 'answer',
      text: `${name ?? ''}: ${shape} = ${plural(planned, 'cell')}, ${formatInteger(done)} done and ${formatInteger(left.run)} left to run.`,
    },
    ...table(arms, [
      text('arm', ({ arm }) => arm),
      text('route', ({ route }) => route),
      figure('left', (arm) => formatInteger(arm.left)),
    ]),
    ...section(
      'In this order',
      next.length > 0 ? [{ kind: 'list', items: [...next, ...more] }] : [],
    ),
    {
      kind: 'paragraph',
      text: `It would ${describeForecast(left)}.${saving} ${limits.length > 0 ? `The budget is ${limits.join(', ')}` : 'It has no budget'}.`,
    },
    ...describeSize({ power, affordable }).map((text): Block => ({ kind: 'paragraph', text })),
    { kind: 'paragraph', text: `Nothing was launched or written. The ledger is ${ledger}.` },
  ];
}

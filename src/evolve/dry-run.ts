/** What `replay evolve --dry-run` prints. */
import { countOf } from '../../projections/base/collections.js';
import { formatList, formatUsd, plural } from '../../projections/base/format.js';
import type { SchedulerState } from '../../projections/schedule/scheduler-state.js';
import type { Block } from '../ui/text/document.js';
import { splitTasks } from './planning.js';
import type { LoopInputs } from './prepare.js';

export function summariseLoopPlan(
  { file, settings, base }: LoopInputs,
  { sweep }: SchedulerState,
  ledger: string,
) {
  const { generations = 1, shots = 3, seats } = file.evolve;
  const begun = sweep.loop?.generations.length ?? 0;
  const cells = file.tasks.length * settings.seeds;
  return {
    name: settings.name,
    ledger,
    base,
    ...splitTasks(file),
    holdout: file.holdout.map(({ id }) => id),
    seats: [...seats.keys()],
    generations,
    begun,
    baseline: {
      cells,
      done: countOf(
        sweep.cells.values(),
        ({ arm, run }) =>
          arm === 'baseline' &&
          Boolean(run?.verdicts.size) &&
          run?.start.stage?.startsWith('holdout') !== true,
      ),
    },
    /**
     * The upper bound, reached if every seat uses all its shots and every candidate is measured.
     */
    mostPerGeneration: { shots: seats.size * shots, runs: seats.size * (cells + 1) },
    budgetUsd: settings.budget.usd ?? null,
  };
}

export function loopPlanDocument(plan: ReturnType<typeof summariseLoopPlan>): Block[] {
  const {
    name,
    ledger,
    base,
    seats,
    generations,
    begun,
    baseline,
    mostPerGeneration: most,
    budgetUsd,
  } = plan;
  return [
    {
      kind: 'answer',
      text: `${name}: ${plural(generations, 'generation')}, ${begun} of them begun, in ${ledger}.`,
    },
    {
      kind: 'list',
      items: [
        `Base: ${base.ref}, at ${base.commit}`,
        `Seats: ${formatList(seats)}`,
        `Public tasks: ${formatList(plan.public)}`,
        `Private tasks: ${formatList(plan.private)}`,
        `Holdout tasks: ${formatList(plan.holdout)}`,
        `Baseline: ${baseline.done} of ${plural(baseline.cells, 'cell')} scored`,
        `Each generation: up to ${plural(most.shots, 'shot')} and ${plural(most.runs, 'run')}, besides retries, controls and evaluations`,
        `Ceiling: ${budgetUsd === null ? 'none; set budget.usd' : formatUsd(budgetUsd)}`,
      ],
    },
  ];
}

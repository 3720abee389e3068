/** The causes of failure, and the tasks that all arms agree on, as lists for the grid. */
import { tasksByAgreement, type TaskLists } from '../failures.js';
import type { AnalysisSet } from '../report/analysis-set.js';
import type { Cause, CauseInArm, rankCauses } from '../report/rank-causes.js';
import type { TaskList } from './task-lists.js';

export interface ListedCause extends Cause {
  arms: (Pick<CauseInArm, 'arm' | 'cells'> & {
    list: TaskList;
    /** The run to open. */
    example: { run: string; task: string; arm: string } | null;
  })[];
}

export interface FailureLists {
  /** More than the card shows, so that the grid's filter outlasts a change in their order. */
  causes: ListedCause[];
  /** The failed cells for which the ledger shows no cause. */
  unexplained: number;
  tasks: Record<keyof TaskLists, TaskList>;
}

export function failureListsOf(
  set: AnalysisSet,
  ranking: ReturnType<typeof rankCauses>,
): FailureLists {
  const causes = ranking.causes.map(({ kind, label, checks, arms }) => ({
    kind,
    label,
    checks: checks.slice(0, 1),
    arms: arms.map(({ arm, cells, run, runs, tasks }) => {
      const example = set.sweep.runs.get(run ?? '');
      return {
        arm,
        cells,
        list: {
          // A check's label changes as other checks come to fail with it, and its name does not.
          id: `${kind === 'check' ? `check ${checks[0] ?? ''}` : kind} in ${arm}`,
          description: `with this cause in ${arm}: ${label}`,
          tasks,
          runs,
        },
        example: example ? { run: example.id, task: example.start.task, arm } : null,
      };
    }),
  }));
  const byAgreement = tasksByAgreement(set);
  const listOf = (id: keyof TaskLists, description: string) => ({
    id,
    description,
    tasks: byAgreement[id],
  });
  return {
    causes,
    unexplained: ranking.unexplained.length,
    tasks: {
      neverPassed: listOf('neverPassed', 'that no arm passed'),
      seedsDisagree: listOf('seedsDisagree', 'whose seeds disagree'),
      alwaysPassed: listOf('alwaysPassed', 'that every arm passed'),
    },
  };
}

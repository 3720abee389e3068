/**
 * The named lists of tasks that the grid can be narrowed to. The page's address holds only a list's
 * id, so the tasks stay right as the ledger grows or is rewound.
 */
import type { Comparison } from '../report/types.js';
import type { Dashboard } from './dashboard.js';

export interface TaskList {
  id: string;
  /** Follows "12 of 40 tasks", as in "where b does better than a". */
  description: string;
  tasks: readonly string[];
  /** The runs that put those tasks on the list, for the grid to highlight. */
  runs?: readonly string[];
}

/** The tasks on which the arm does better than its baseline, and those on which it does worse. */
export function disagreementLists({ arm, baseline, disagreements }: Comparison) {
  const listOf = (winner: string, loser: string, sign: number): TaskList => ({
    id: `${winner} beats ${loser}`,
    description: `where ${winner} does better than ${loser}`,
    tasks: disagreements
      .filter(({ difference }) => Math.sign(difference) === sign)
      .map(({ task }) => task),
  });
  return { better: listOf(arm, baseline, 1), worse: listOf(baseline, arm, -1) };
}

export function taskListsOf({ report, failures }: Dashboard): TaskList[] {
  return [
    ...report.comparisons.flatMap((each) => Object.values(disagreementLists(each))),
    ...failures.causes.flatMap(({ arms }) => arms.map(({ list }) => list)),
    ...Object.values(failures.tasks),
  ];
}

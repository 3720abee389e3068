/** For each comparison, links to the tasks on which one arm does better than the other. */
import { plural } from '../../../../projections/base/format.js';
import { disagreementLists, type TaskList } from '../../../../projections/dashboard/task-lists.js';
import type { Comparison } from '../../../../projections/report/types.js';
import { printable } from '../../text/printable.js';
import { TaskListLink } from '../common/links.js';

function Count({ word, list: { id, tasks } }: { word: string; list: TaskList }) {
  const words = `${word} on ${plural(tasks.length, 'task')}`;
  return tasks.length > 0 ? <TaskListLink id={id}>{words}</TaskListLink> : <>{words}</>;
}

export function Disagreements({ comparisons }: { comparisons: Comparison[] }) {
  return (
    <div class="aside">
      {comparisons
        .filter(({ disagreements }) => disagreements.length > 0)
        .map((each) => {
          const { better, worse } = disagreementLists(each);
          return (
            <p>
              {printable(`Against ${each.baseline}, ${each.arm} does `)}
              <Count word="better" list={better} /> and <Count word="worse" list={worse} />.
            </p>
          );
        })}
    </div>
  );
}

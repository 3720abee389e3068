/** The first causes of failure, with links to their tasks in the grid and to a run. */
import { plural } from '../../../projections/base/format.js';
import type { FailureLists, ListedCause } from '../../../projections/dashboard/failure-lists.js';
import { printable } from '../text/printable.js';
import { describeCause, GUESS_NOTE } from '../views/causes.js';
import { RunLink, TaskListLink } from './common/links.js';
import { Card } from './common/parts.js';

const MAX_CAUSES = 8;

function Count({ cells, list, example }: ListedCause['arms'][number]) {
  if (!example) return <td class="none">{cells ?? 'unknown'}</td>;
  return (
    <td>
      <TaskListLink id={list.id}>{plural(cells ?? 0, 'cell')}</TaskListLink>{' '}
      <span class="aside">
        <RunLink run={example}>open a run</RunLink>
      </span>
    </td>
  );
}

function CausesTable({ causes }: { causes: ListedCause[] }) {
  return (
    <div class="scrolls" tabIndex={0}>
      <table>
        <thead>
          <tr>
            <th scope="col">cause</th>
            {causes[0]?.arms.map(({ arm }) => (
              <th scope="col">{printable(arm)}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {causes.map((cause) => (
            <tr>
              <th scope="row">{printable(describeCause(cause))}</th>
              {cause.arms.map((arm) => (
                <Count {...arm} />
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Failures({ failures }: { failures: FailureLists }) {
  const { unexplained, tasks } = failures;
  const causes = failures.causes.slice(0, MAX_CAUSES);
  const hasCauses = causes.length > 0;
  if (!hasCauses && tasks.neverPassed.tasks.length + tasks.seedsDisagree.tasks.length === 0) {
    return null;
  }
  const notes = [
    unexplained > 0 && `The ledger shows no cause for ${plural(unexplained, 'failed cell')}.`,
    hasCauses && 'Causes that set an arm apart come first. A cell can have several.',
    causes.some(({ kind }) => kind === 'false-claim') && GUESS_NOTE,
  ];
  return (
    <Card
      id="failures"
      title={hasCauses ? 'Why runs failed' : 'Failures'}
      note={notes.filter(Boolean).join(' ')}
    >
      {hasCauses && <CausesTable causes={causes} />}
      <ul class="row">
        {Object.values(tasks).map(
          ({ id, description, tasks }) =>
            tasks.length > 0 && (
              <li>
                <TaskListLink id={id}>
                  {plural(tasks.length, 'task')} {description}
                </TaskListLink>
              </li>
            ),
        )}
      </ul>
    </Card>
  );
}

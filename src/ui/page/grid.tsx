/** The card with the grid of tasks by arms, as the address filters and sorts it. */
import { useMemo } from 'preact/hooks';
import { compareText } from '../../../projections/base/collections.js';
import type { Dashboard } from '../../../projections/dashboard/dashboard.js';
import { ARM_OUTCOMES, filterRows } from '../../../projections/dashboard/grid-filter.js';
import {
  sortByDisagreement,
  type CellMark,
  type GridRow,
} from '../../../projections/dashboard/grid.js';
import { taskListsOf } from '../../../projections/dashboard/task-lists.js';
import { Overview } from './charts/overview.js';
import type { Address } from './common/address.js';
import { navigate, useAddress } from './common/navigation.js';
import { Alerts, Card, Empty, Glyph, MARK_NAMES, Select } from './common/parts.js';
import { Cells } from './grid-cells.js';
import { filteredArms, FilterSummary, OutcomeFilter } from './grid-filter.js';

const ORDERS = {
  'run order': (rows: GridRow[]) => rows,
  disagreement: sortByDisagreement,
  name: (rows: GridRow[]) => rows.toSorted((a, b) => compareText(a.task, b.task)),
};
/** With this many tasks the grid scrolls, so a miniature overview of all tasks is shown too. */
const MIN_OVERVIEW_TASKS = 14;

/** The rows to show, and what in the address does not apply. */
function useFilteredGrid(dashboard: Dashboard, address: Address) {
  const { grid, report } = dashboard;
  const { sort = 'run order', list: listId, find } = address;
  return useMemo(() => {
    const list = taskListsOf(dashboard).find(({ id }) => id === listId);
    const isListMissing = listId !== undefined && !list;
    const tasks = isListMissing ? [] : list?.tasks;
    const rows = ORDERS[sort](filterRows(grid, { ...address, tasks }, report.unscored));
    const notices = [
      isListMissing && `At this entry there is no list of tasks "${listId}".`,
      ...filteredArms(address).map(
        (arm) => !grid.arms.includes(arm) && `At this entry there is no arm "${arm}" to filter by.`,
      ),
    ];
    return { shown: { arms: grid.arms, rows }, list, notices };
  }, [dashboard, sort, listId, find, ...ARM_OUTCOMES.map((outcome) => address[outcome])]);
}

export function TaskGrid({ dashboard }: { dashboard: Dashboard }) {
  const address = useAddress();
  const { shown, list, notices } = useFilteredGrid(dashboard, address);
  const total = dashboard.grid.rows.length;
  const hasOverview = shown.rows.length >= MIN_OVERVIEW_TASKS;
  const cells = useMemo(() => <Cells {...shown} highlighted={list?.runs} />, [shown, list]);
  const tools = (
    <div class="switches">
      <input
        type="search"
        aria-label="Find a task"
        placeholder="Find a task"
        value={address.find ?? ''}
        onInput={(event) => navigate({ find: event.currentTarget.value || undefined })}
      />
      <Select
        label="Sort"
        value={address.sort ?? 'run order'}
        values={Object.keys(ORDERS) as (keyof typeof ORDERS)[]}
        choose={(order) => navigate({ sort: order === 'run order' ? undefined : order })}
      />
    </div>
  );
  return (
    <Card
      id="grid"
      title="Tasks × arms"
      note={`Each mark is one seed, and opens its run.${hasOverview ? ' The stripes show the same tasks in small, in stronger colour where more seeds passed.' : ''}`}
      tools={tools}
    >
      <OutcomeFilter grid={dashboard.grid} />
      <FilterSummary tasks={shown.rows.map(({ task }) => task)} {...{ total, list }} />
      <Alerts messages={notices} />
      {hasOverview && <Overview grid={shown} />}
      {shown.rows.length > 0 ? (
        cells
      ) : (
        <Empty>{total > 0 ? 'No task meets the filter.' : 'There are no tasks yet.'}</Empty>
      )}
      <p class="legend">
        {(Object.keys(MARK_NAMES) as CellMark[]).map((mark) => (
          <span>
            <Glyph mark={mark} /> {MARK_NAMES[mark]}
          </span>
        ))}
      </p>
    </Card>
  );
}

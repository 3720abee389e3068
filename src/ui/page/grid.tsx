/**
 * A grid of tasks by arms, with a mark for each seed. The grid is a single Tab stop, and the arrow
 * keys move within it.
 */
import { Component } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { compareText, groupBy } from '../../../projections/base/collections.js';
import type { Dashboard } from '../../../projections/dashboard/dashboard.js';
import { filterRows } from '../../../projections/dashboard/grid-filter.js';
import {
  sortByDisagreement,
  type CellMark,
  type Grid,
  type GridRow,
} from '../../../projections/dashboard/grid.js';
import { taskListsOf } from '../../../projections/dashboard/task-lists.js';
import { printable } from '../text/printable.js';
import { Overview } from './charts/overview.js';
import type { Address } from './common/address.js';
import { openRun } from './common/links.js';
import { navigate, useAddress } from './common/navigation.js';
import { Alerts, Card, Empty, Glyph, MARK_NAMES, Select } from './common/parts.js';
import { filteredArms, FilterSummary, OutcomeFilter } from './grid-filter.js';

const ORDERS = {
  'run order': (rows: GridRow[]) => rows,
  disagreement: sortByDisagreement,
  name: (rows: GridRow[]) => rows.toSorted((a, b) => compareText(a.task, b.task)),
};
const MOVES: Partial<Record<string, [rows: number, columns: number]>> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-10, 0],
  PageDown: [10, 0],
  Home: [-Infinity, 0],
  End: [Infinity, 0],
};
/** With this many tasks the grid scrolls, so a miniature overview of all tasks is shown too. */
const MIN_OVERVIEW_TASKS = 14;

interface RowProps {
  row: GridRow;
  arms: string[];
  /** The column that Tab stops at, or -1. */
  stop: number;
  /** The row's runs that stand out. */
  highlighted: string[];
}

function describeSeeds(seeds: GridRow['cells'][number]): string {
  const byMark = [...groupBy(seeds, ({ mark }) => mark)];
  return (
    byMark.map(([mark, { length }]) => `${length} ${MARK_NAMES[mark]}`).join(', ') || 'not planned'
  );
}

/** Truncates a long name in the middle, because names often differ only at the end. */
function TruncatedName({ name }: { name: string }) {
  const letters = Array.from(printable(name));
  const cut = Math.max(Math.ceil(letters.length / 2), letters.length - 8);
  return (
    <>
      <span>{letters.slice(0, cut).join('')}</span>
      {letters.slice(cut).join('')}
    </>
  );
}

class Row extends Component<RowProps> {
  // An update usually changes only a few rows out of hundreds.
  override shouldComponentUpdate(next: RowProps): boolean {
    return JSON.stringify(next) !== JSON.stringify(this.props);
  }

  override render({ row: { task, cells }, arms, stop, highlighted }: RowProps) {
    const isHighlighted = ({ run }: { run: string | null }) =>
      run !== null && highlighted.includes(run);
    return (
      <div role="row">
        <div role="rowheader" title={printable(task)}>
          <TruncatedName name={task} />
        </div>
        {arms.map((arm, column) => {
          const seeds = cells[column] ?? [];
          const label = printable(`${task}, ${arm}: ${describeSeeds(seeds)}`);
          return (
            <div
              role="gridcell"
              tabIndex={column === stop ? 0 : -1}
              aria-label={label}
              title={label}
              onClick={({ target }) => {
                const clicked = (target as Element).closest<HTMLElement>('.seed')?.dataset.seed;
                const seed = clicked ? Number(clicked) : seeds.find(isHighlighted)?.seed;
                openRun({ task, arm, seed });
              }}
            >
              {seeds.map((each) => (
                <span
                  class={isHighlighted(each) ? 'seed highlighted' : 'seed'}
                  data-seed={each.seed}
                >
                  <Glyph mark={each.mark} />
                </span>
              ))}
            </div>
          );
        })}
      </div>
    );
  }
}

function Cells({ rows, arms, highlighted }: Grid & { highlighted: readonly string[] | undefined }) {
  const highlightedRuns = new Set(highlighted);
  const highlightedIn = ({ cells }: GridRow) =>
    cells.flat().flatMap(({ run }) => (run !== null && highlightedRuns.has(run) ? run : []));
  const [focus, setFocus] = useState({ task: '', column: 0 });
  const focused = Math.max(
    0,
    rows.findIndex(({ task }) => task === focus.task),
  );
  const seeds = rows.reduce(
    (most, { cells }) => Math.max(most, ...cells.map(({ length }) => length)),
    1,
  );
  const clampIndex = (index: number, { length }: unknown[]) =>
    Math.max(0, Math.min(length - 1, index));
  const column = clampIndex(focus.column, arms);

  function onFocusIn({ target }: FocusEvent): void {
    const cell = target as HTMLElement;
    const indexOf = (element: Element | null) =>
      element ? [...(element.parentElement?.children ?? [])].indexOf(element) - 1 : 0;
    if (cell.role === 'gridcell') {
      setFocus({ task: rows[indexOf(cell.parentElement)]?.task ?? '', column: indexOf(cell) });
    }
  }

  function onKeyDown(event: KeyboardEvent): void {
    const move = MOVES[event.key];
    if (move) {
      const row = (event.currentTarget as HTMLElement).children[
        clampIndex(focused + move[0], rows) + 1
      ];
      (row?.children[clampIndex(column + move[1], arms) + 1] as HTMLElement).focus();
    } else if (event.key === 'Enter' || event.key === ' ') (event.target as HTMLElement).click();
    else return;
    event.preventDefault();
  }

  return (
    <div
      role="grid"
      aria-label="Tasks by arms"
      style={{ '--arms': arms.length, '--seeds': Math.min(10, Math.max(4, seeds)) }}
      {...{ onFocusIn, onKeyDown }}
    >
      <div role="row" class="head">
        {['task', ...arms].map(printable).map((name) => (
          <div role="columnheader" title={name}>
            <TruncatedName name={name} />
          </div>
        ))}
      </div>
      {rows.map((row, index) => (
        <Row
          key={row.task}
          {...{ row, arms }}
          highlighted={highlightedIn(row)}
          stop={index === focused ? column : -1}
        />
      ))}
    </div>
  );
}

/** The grid as the address filters and sorts it, and what in the address does not apply. */
function useFilteredGrid(dashboard: Dashboard, address: Address) {
  const { grid, report } = dashboard;
  const { sort = 'run order', list: listId, find, passed, failed, mixed, noVerdict } = address;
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
  }, [dashboard, sort, listId, find, passed, failed, mixed, noVerdict]);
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
      note={`A mark for each seed${hasOverview ? '; above, stronger where more passed' : ''}. Choose a mark to read its run.`}
      tools={tools}
    >
      <OutcomeFilter arms={shown.arms} />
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

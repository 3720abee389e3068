/**
 * The grid's cells, with a mark for each seed. They are a single Tab stop, and the arrow keys move
 * among them.
 */
import { Component } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { groupBy } from '../../../projections/base/collections.js';
import type { Grid, GridRow } from '../../../projections/dashboard/grid.js';
import { printable } from '../text/printable.js';
import { shortNames } from '../text/short-names.js';
import { openRun } from './common/links.js';
import { Glyph, MARK_NAMES } from './common/parts.js';
import { useWidth } from './common/use-width.js';

/** Generous, so that names seldom wrap. The names of arms are bold. */
const CHARACTER_PIXELS = { task: 8, arm: 9 };
const SEED_PIXELS = 17;
const PADDING_PIXELS = 10;
const MIN_NAME_PIXELS = 130;
const MIN_ARM_PIXELS = 78;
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

interface RowProps {
  row: GridRow;
  shortName: string;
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

/** The widths of the task names and of each arm, in pixels. Arms that do not fit scroll. */
function columnWidths({ arms, rows }: Grid, width: number) {
  const seeds = rows.reduce(
    (most, { cells }) => Math.max(most, ...cells.map(({ length }) => length)),
    0,
  );
  const minArm = Math.max(MIN_ARM_PIXELS, Math.min(10, seeds) * SEED_PIXELS + PADDING_PIXELS);
  const name = Math.max(MIN_NAME_PIXELS, Math.min(0.4 * width, width - arms.length * minArm));
  return { name, arm: Math.max(minArm, Math.floor((width - name) / arms.length)) };
}

function namesThatFit(names: string[], pixels: number, characterPixels: number) {
  return shortNames(names, Math.floor((pixels - PADDING_PIXELS) / characterPixels));
}

class Row extends Component<RowProps> {
  // An update usually changes only a few rows out of hundreds.
  override shouldComponentUpdate(next: RowProps): boolean {
    return JSON.stringify(next) !== JSON.stringify(this.props);
  }

  override render({ row: { task, cells }, shortName, arms, stop, highlighted }: RowProps) {
    const isHighlighted = ({ run }: { run: string | null }) =>
      run !== null && highlighted.includes(run);
    return (
      <div role="row">
        <div role="rowheader" title={printable(task)} aria-label={printable(task)}>
          {shortName}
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

export function Cells({
  rows,
  arms,
  highlighted,
}: Grid & { highlighted: readonly string[] | undefined }) {
  const highlightedRuns = new Set(highlighted);
  const highlightedIn = ({ cells }: GridRow) =>
    cells.flat().flatMap(({ run }) => (run !== null && highlightedRuns.has(run) ? run : []));
  const [focus, setFocus] = useState({ task: '', column: 0 });
  const focused = Math.max(
    0,
    rows.findIndex(({ task }) => task === focus.task),
  );
  const [container, width] = useWidth();
  const widths = columnWidths({ arms, rows }, width);
  const shortenArm = namesThatFit(arms, widths.arm, CHARACTER_PIXELS.arm);
  const shortenTask = useMemo(
    () =>
      namesThatFit(
        rows.map(({ task }) => task),
        widths.name,
        CHARACTER_PIXELS.task,
      ),
    [rows, widths.name],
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
      ref={container}
      style={{ '--arms': arms.length, '--name': `${widths.name}px`, '--arm': `${widths.arm}px` }}
      {...{ onFocusIn, onKeyDown }}
    >
      <div role="row" class="head">
        <div role="columnheader">task</div>
        {arms.map((arm) => (
          <div role="columnheader" title={printable(arm)} aria-label={printable(arm)}>
            {shortenArm(arm)}
          </div>
        ))}
      </div>
      {rows.map((row, index) => (
        <Row
          key={row.task}
          {...{ row, arms }}
          shortName={shortenTask(row.task)}
          highlighted={highlightedIn(row)}
          stop={index === focused ? column : -1}
        />
      ))}
    </div>
  );
}

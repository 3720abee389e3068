import { groupBy } from '../../../projections/base/collections.js';
import { formatInteger, plural } from '../../../projections/base/format.js';
import { checkpoint, type Checkpoint } from '../../../projections/checkpoint.js';
import { withRunsCutOff } from '../../../projections/dashboard/cut-off.js';
import { countCellStates, type Progress } from '../../../projections/sweep/progress.js';
import { aside, figure, section, table, text, type Block } from '../text/document.js';
import type { View } from './index.js';

const MAX_LISTED = 20;

function progressTable(title: string, rows: (Progress & { group: string })[]): Block[] {
  return table(rows, [
    text(title, ({ group }) => group),
    figure('planned', ({ planned }) => formatInteger(planned)),
    figure('done', ({ done }) => formatInteger(done)),
    figure('pending', ({ pending }) => formatInteger(pending)),
    figure('in flight', ({ inFlight }) => formatInteger(inFlight)),
  ]);
}

function checkpointDocument({
  head,
  planned,
  done,
  pending,
  inFlight,
  cells,
  groups = [],
}: Checkpoint): Block[] {
  const arms = [...groupBy(cells, ({ arm }) => arm)].map(([group, armCells]) => ({
    group,
    ...countCellStates(armCells.map(({ state }) => state)),
  }));
  const unfinished = cells.filter(({ state }) => state !== 'done');
  const more = unfinished.length - MAX_LISTED;
  return [
    {
      kind: 'answer',
      text: `${formatInteger(done)} of ${plural(planned, 'cell')} done, ${formatInteger(pending)} pending, ${formatInteger(inFlight)} in flight.`,
    },
    ...progressTable('arm', arms),
    ...progressTable('group', groups),
    ...section('Not done', [
      ...table(unfinished.slice(0, MAX_LISTED), [
        text('task', ({ task }) => task),
        text('arm', ({ arm }) => arm),
        figure('seed', ({ seed }) => String(seed)),
        text('state', ({ state }) => (state === 'inFlight' ? 'in flight' : state)),
        text('last run', ({ status }) => status),
      ]),
      ...(more > 0 ? [aside(`--format json lists the other ${formatInteger(more)}.`)] : []),
    ]),
    { kind: 'paragraph', text: `Head ${head}` },
  ];
}

export const view: View<Checkpoint> = {
  flags: ['scoring', 'where', 'by'],
  projection: checkpoint,
  resultNow: (sweep, position, options, observed) =>
    checkpoint(options).result(withRunsCutOff(sweep, observed), position),
  document: checkpointDocument,
  rows: ({ cells }) => cells,
};

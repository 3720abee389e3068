import { isType, type Entry } from '../../../ledgers/events/events.js';
import { openSource } from '../../../ledgers/reading/source.js';
import { defineProjection } from '../../../projections/base/projection.js';
import { amendmentsOf, describeChange } from '../../../projections/sweep/amendments.js';
import { wholeSweep } from '../../../projections/sweep/fold-sweep.js';
import { sweepUnderScoring } from '../../../projections/sweep/scoring-view.js';
import {
  taskFilter,
  type ScoringOptions,
  type SelectionOptions,
} from '../../../projections/sweep/selection.js';
import { indexRuns } from '../../../replay/index-runs.js';
import { logOf, type LogOptions } from '../../system/log.js';
import type { Exporter, ExportSource } from '../base/exporter.js';

export interface ExportSourceOptions
  extends ScoringOptions, SelectionOptions, Pick<LogOptions, 'onWarning'> {
  /** Stop after the entry with this `seq`. */
  until?: number;
}

type EntrySelection = Pick<Exporter, 'keeps' | 'slim'>;

const keptEntriesProjection = ({ keeps = [], slim = (entry) => entry }: EntrySelection) =>
  defineProjection({
    reads: keeps,
    init: (): Entry[] => [],
    fold(entries, entry) {
      entries.push(slim(entry));
      return entries;
    },
  });

/** Reads and verifies a ledger, passes it to `work`, and closes it afterwards. */
export async function withExportSource<Result>(
  ledger: string,
  selection: EntrySelection,
  options: ExportSourceOptions,
  work: (exportSource: ExportSource) => Promise<Result>,
): Promise<Result> {
  const { until, where = [] } = options;
  const { warn } = logOf(options);
  const source = await openSource(ledger);
  try {
    const { fold, ranges } = await indexRuns(
      source,
      {
        wholeSweep,
        entries: keptEntriesProjection(selection),
        imports: keptEntriesProjection({ keeps: ['import.started'] }),
      },
      until,
    );
    fold.warnings(source, until).forEach(warn);
    const { position } = fold;
    const results = fold.results();
    const { sweep, scoring } = sweepUnderScoring(results.wholeSweep, options);
    const amended = amendmentsOf(sweep).map(describeChange).join('; ');
    if (amended) warn(`the results are written as amended: ${amended}`);
    const isSelected = taskFilter(sweep, options);
    return await work({
      ...{ ledger, source, sweep, ranges, scoring, isSelected, warn },
      until: position.entries - 1,
      head: position.head,
      runs: [...sweep.runs.values()].filter(({ start }) => isSelected(start.task)),
      isFiltered: where.length > 0,
      entries: results.entries,
      imports: results.imports.flatMap((entry) =>
        isType(entry, 'import.started') ? entry.data : [],
      ),
    });
  } finally {
    await source.file.close();
  }
}

/**
 * Imports result tables: CSV, TSV, .xlsx, JSON Lines or a JSON array, with a row per run or a column
 * per arm.
 */
import { formatList, listSimilarNames } from '../../../projections/base/format.js';
import { recordOf } from '../../record/result.js';
import {
  nameFromPath,
  notTextError,
  problemAt,
  type InputFile,
} from '../../system/input/input-file.js';
import { looksLikeJson } from '../../system/input/json.js';
import type { ImportedData, ImportedRun, Importer } from '../base/importer.js';
import { markScoreOnly } from '../base/scores.js';
import { requireKnownFields } from './columns.js';
import { delimitedGrid } from './delimited.js';
import { withoutSummaryRows, type Grid } from './grid.js';
import { importAfresh } from './hints.js';
import { jsonGrid } from './json-grid.js';
import { describeLayout, detectLayout, type Layout, type TableOptions } from './layout.js';
import { RepeatTracker } from './repeats.js';
import { RowReader } from './row.js';
import { isWorkbook, workbookGrid } from './workbook-grid.js';

function resolveOnlyArm(
  grid: Grid,
  layout: Layout,
  reader: RowReader,
  armOption: string | undefined,
) {
  const column = layout.arm;
  const statedArms = column
    ? new Set(grid.rows.map((row) => reader.name(row, column)))
    : new Set(layout.series.flatMap(({ arm }) => arm ?? []));
  if (armOption !== undefined && statedArms.size > 1) {
    throw problemAt(
      grid.file,
      undefined,
      `--arm names one arm, but this has ${formatList([...statedArms])}`,
      'Rename each with --rename-arm OLD=NEW.',
    );
  }
  for (const names of listSimilarNames(statedArms)) {
    reader.warnings.add(
      `${names} are read as different arms; to join them, ${importAfresh('--rename-arm OLD=NEW')}`,
    );
  }
  if (armOption !== undefined || statedArms.size > 0) return armOption;
  return grid.sheet ?? nameFromPath(grid.file, '--arm');
}

function readRuns(grid: Grid, layout: Layout, reader: RowReader, options: TableOptions) {
  const onlyArm = resolveOnlyArm(grid, layout, reader, options.arm);
  const repeats = new RepeatTracker(grid, layout, reader.warnings);
  const file = grid.sheet === undefined ? undefined : grid.file;
  const runsWithoutPass: ImportedRun[] = [];
  const runs = grid.rows.flatMap((row) =>
    layout.series.flatMap((series): ImportedRun[] => {
      if (reader.isInProgress(row, series)) return [];
      const task = layout.task ? reader.name(row, layout.task) : (options.task ?? '');
      const arm = onlyArm ?? series.arm ?? (layout.arm ? reader.name(row, layout.arm) : '');
      const statedSeed = series.seed ?? (layout.seed && reader.seed(row, layout.seed));
      const result = reader.result(row, series);
      const earlier = repeats.recordRow(row, { task, arm, seed: statedSeed }, result);
      const seed = statedSeed ?? (options.seed ?? 0) + earlier;
      const tags = reader.tags(row, layout.tags);
      const { uncountedScore, trials } = result;
      const { start, end, verdict, receipt } = recordOf(Object.assign(result, { task, arm, seed }));
      const run = { start, end, verdict, receipt, tags, line: row.line, file, uncountedScore };
      if (run.verdict && trials) run.verdict.trials = trials;
      // A pass column with no score next to it may itself hold scores.
      if (!series.columns.pass || !series.columns.score) runsWithoutPass.push(run);
      return [run];
    }),
  );
  repeats.check();
  for (const warning of markScoreOnly(runsWithoutPass, options)) reader.warnings.add(warning);
  return runs;
}

function namingOf(grid: Grid, layout: Layout): ImportedData['naming'] {
  const identityColumns = (['task', 'arm', 'seed'] as const).flatMap((field) => {
    const column = layout[field];
    return column ? [[field, column.name] as const] : [];
  });
  return {
    header: grid.columns.map(({ name }) => name),
    columns: Object.fromEntries(identityColumns),
    guessed: Object.fromEntries(
      identityColumns.filter(([field]) => !layout.mapped.includes(field)),
    ),
  };
}

async function readGrid(
  file: InputFile,
  options: TableOptions,
  warnings: Set<string>,
): Promise<Grid> {
  if (isWorkbook(file)) return workbookGrid(file, options, warnings);
  if (file.form !== 'text') throw notTextError(file);
  return looksLikeJson(file) ? jsonGrid(file) : delimitedGrid(file, options);
}

export const table: Importer = {
  kind: 'table',
  acceptedOptions: [
    'task',
    'seed',
    'map',
    'armColumns',
    'tag',
    'scoreMax',
    'passAt',
    'decimal',
    'sheet',
  ],
  forms: ['text', 'zip'],
  detect: (file) => file.form === 'text' || isWorkbook(file),

  async read(file, options) {
    requireKnownFields(options.map ?? {});
    const warnings = new Set<string>();
    if (file.form === 'text' && !file.isUtf8) {
      warnings.add('it is not UTF-8, and was read as Windows-1252');
    }
    const fullGrid = await readGrid(file, options, warnings);
    if (fullGrid.rows.length === 0) return { runs: [], warnings: [] };
    const grid = withoutSummaryRows(fullGrid, warnings);
    const layout = detectLayout(grid, options, warnings);
    const runs = readRuns(grid, layout, new RowReader(grid, layout, options, warnings), options);
    return {
      runs,
      reading: describeLayout(layout),
      naming: namingOf(grid, layout),
      warnings: [...warnings],
    };
  },
};

import type { Report, ReportStatistics } from '../../../projections/report/types.js';
import type { Interval } from '../../../projections/statistics/summary.js';
import { describeAmendment } from '../../../projections/sweep/amendments.js';

const COLUMNS = [
  'arm',
  'baseline',
  'tasks',
  'scored',
  'unscored',
  'passed',
  'passRate',
  'difference',
  'standardError',
  'p',
  'pAdjusted',
  'method',
  'wins',
  'losses',
  'conclusion',
  'usd',
  'usdComplete',
] as const;

function statisticsRows({ arms, comparisons }: ReportStatistics, group: string | null) {
  return [
    ...arms.map((arm) => ({ ...arm, kind: 'arm', group })),
    ...comparisons.map((comparison) => ({ ...comparison, kind: 'comparison', group })),
  ];
}

/**
 * The report as one flat table, with a row for each arm, comparison, gate, note and amendment. The
 * column `kind` tells them apart.
 */
export function reportRows(report: Report): object[] {
  const { head, scoring, outcome, unscored: denominator, groups = [], gates = [] } = report;
  const rows: Partial<Record<string, unknown> & { interval: Interval | null }>[] = [
    ...statisticsRows(report, null),
    ...groups.flatMap((each) => statisticsRows(each, each.group)),
    ...gates.map(({ reason, ...gate }) => ({ ...gate, kind: 'gate', message: reason })),
    ...report.notes.map((note) => ({ ...note, kind: 'note' })),
    ...report.amendments.map((each) => ({
      kind: 'amendment',
      code: each.action,
      message: describeAmendment(each),
    })),
  ];
  const pick = (row: (typeof rows)[number], columns: readonly string[]) =>
    Object.fromEntries(columns.map((column) => [column, row[column]]));
  return rows.map((row) => ({
    ...pick(row, ['kind', 'group', ...COLUMNS]),
    intervalLow: row.interval?.[0],
    intervalHigh: row.interval?.[1],
    scoring,
    denominator,
    head,
    outcome,
    ...pick(row, ['meanScore', 'gate', 'met', 'value', 'code', 'message']),
  }));
}

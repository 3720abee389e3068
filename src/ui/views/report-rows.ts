import type { ArmReport, Comparison, Report } from '../../../projections/report/types.js';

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

/** The report as one flat table: a row for each arm and each comparison, told apart by `kind`. */
export function reportRows(report: Report): object[] {
  const { head, scoring, unscored: denominator, groups = [] } = report;
  return [{ ...report, group: null }, ...groups].flatMap(({ group, arms, comparisons }) => {
    const rowOf =
      (kind: string) => (figures: Partial<Omit<ArmReport & Comparison, 'process' | 'tools'>>) => ({
        kind,
        group,
        ...Object.fromEntries(COLUMNS.map((column) => [column, figures[column]])),
        intervalLow: figures.interval?.[0],
        intervalHigh: figures.interval?.[1],
        scoring,
        denominator,
        head,
      });
    return [...arms.map(rowOf('arm')), ...comparisons.map(rowOf('comparison'))];
  });
}

import { formatInteger } from '../../../projections/base/format.js';
import {
  abBench,
  COMPATIBILITY_WARNING,
  type AbBenchFigures,
} from '../../../projections/compat/ab-bench/ab-bench.js';
import { aside, figure, section, table, text, type Block } from '../text/document.js';
import { dumps, float } from '../text/python-json.js';
import type { View } from './index.js';

const FLOATS = /^(rate_|mean_(treatment|baseline|delta)$|cohens_h$|rank_biserial$|error_rate$)|_p$/;

function withFloats(value: unknown, key = ''): unknown {
  if (typeof value === 'number') return FLOATS.test(key) ? float(value) : value;
  if (Array.isArray(value)) return value.map((item) => withFloats(item));
  if (typeof value !== 'object' || value === null) return value;
  return new Map(Object.entries(value).map(([name, item]) => [name, withFloats(item, name)]));
}

function abBenchDocument({
  comparisons,
  status_buckets,
  mean_tokens,
  gate,
  head,
}: AbBenchFigures): Block[] {
  type Row = (typeof comparisons)[number];
  const pair = text('comparison', (row: Row) => `${row.arm_treatment}/${row.arm_baseline}`);
  const pairs = figure('pairs', (row: Row) => formatInteger(row.n_pairs));
  return [
    { kind: 'answer', text: COMPATIBILITY_WARNING },
    { kind: 'paragraph', text: `Its gate says ${gate.verdict}.` },
    ...section(
      'Capability (pooled McNemar)',
      table(comparisons, [
        pair,
        pairs,
        figure('rate', ({ capability }) => capability.rate_treatment.toFixed(4)),
        figure('baseline', ({ capability }) => capability.rate_baseline.toFixed(4)),
        figure('p', ({ capability }) => capability.mcnemar_p.toFixed(4)),
        figure("Cohen's h", ({ capability }) => capability.cohens_h.toFixed(4)),
      ]),
    ),
    ...section(
      'Discipline (pooled Wilcoxon)',
      table(comparisons, [
        pair,
        pairs,
        figure('mean', ({ discipline }) => discipline.mean_treatment.toFixed(4)),
        figure('baseline', ({ discipline }) => discipline.mean_baseline.toFixed(4)),
        figure('p', ({ discipline }) => discipline.wilcoxon_p.toFixed(4)),
        figure('rank-biserial', ({ discipline }) => discipline.rank_biserial.toFixed(4)),
      ]),
    ),
    ...section(
      'Arms',
      table(Object.entries(status_buckets), [
        text('arm', ([arm]) => arm),
        figure('runs', ([, { total }]) => formatInteger(total)),
        figure('error rate', ([, { error_rate }]) => error_rate.toFixed(4)),
        figure('mean tokens', ([arm]) => formatInteger(mean_tokens[arm]?.mean_tokens ?? 0)),
      ]),
    ),
    aside(`Head ${head}`),
  ];
}

export const view: View<AbBenchFigures> = {
  flags: ['scoring', 'where'],
  projection: abBench,
  document: abBenchDocument,
  json: (figures, isIndented) => dumps(withFloats(figures), isIndented ? '' : null),
};

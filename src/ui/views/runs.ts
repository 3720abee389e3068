import { formatDuration, formatUsd } from '../../../projections/base/format.js';
import { withRunsCutOff } from '../../../projections/dashboard/cut-off.js';
import { runs as runsProjection, type RunRow } from '../../../projections/runs.js';
import { tokensOf } from '../../../projections/sweep/spend.js';
import { figure, ifKnown, table, text, type Block } from '../text/document.js';
import type { View } from './index.js';

const MAX_COMPACT_ROWS = 200;

function runsDocument(runs: RunRow[]): Block[] {
  if (runs.length === 0) return [{ kind: 'answer', text: 'This ledger has no runs yet.' }];
  return table(runs, [
    text('run', ({ run }) => run),
    text('task', ({ task }) => task),
    text('arm', ({ arm }) => arm),
    figure('seed', ({ seed }) => String(seed)),
    figure(
      'outcome',
      ({ status, pass, taints }) =>
        ifKnown(pass, (passed) => (passed ? 'pass' : 'fail')) ??
        (taints && 'tainted') ??
        (status === 'completed' ? 'no verdict' : (status ?? 'in flight')),
    ),
    figure('cost', ({ usd, usdComplete }) =>
      ifKnown(usd, (known) => (usdComplete ? '' : '≥') + formatUsd(known)),
    ),
    figure('time', ({ wallSeconds }) => ifKnown(wallSeconds, formatDuration)),
    ...(runs.some(({ worker }) => worker) ? [text<RunRow>('worker', ({ worker }) => worker)] : []),
    ...(runs.some(({ amendment }) => amendment)
      ? [text<RunRow>('amendment', ({ amendment }) => amendment ?? null)]
      : []),
  ]);
}

function runsRows(runs: RunRow[]): object[] {
  return runs.map(({ measures, outside, taints, ...run }) => ({
    ...run,
    tokens: tokensOf(run.tokens),
  }));
}

export const view: View<RunRow[]> = {
  flags: ['scoring', 'where'],
  projection: runsProjection,
  resultNow: (sweep, position, options, observed) =>
    runsProjection(options).result(withRunsCutOff(sweep, observed), position),
  document: runsDocument,
  compactDocument: (runs) => runsDocument(runs.slice(-MAX_COMPACT_ROWS).reverse()),
  rows: runsRows,
  lines: true,
};

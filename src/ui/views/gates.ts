import type { GateResult, Report } from '../../../projections/report/types.js';
import { table, text, type Block } from '../text/document.js';

const pairOf = ({ arm, baseline }: GateResult) =>
  baseline === null ? arm : `${arm ?? ''} against ${baseline}`;

export function gatesTable({ gates = [] }: Report): Block[] {
  return table(gates, [
    text('gate', ({ gate }) => gate),
    text('comparison', pairOf),
    text('outcome', ({ met }) => (met ? 'met' : 'NOT MET')),
    text('why', ({ reason }) => reason),
  ]);
}

export function unmetGates({ gates = [] }: Report): string[] {
  return gates
    .filter(({ met }) => !met)
    .map((each) =>
      [`Gate ${each.gate} is not met`, pairOf(each), each.reason].filter(Boolean).join(': '),
    );
}

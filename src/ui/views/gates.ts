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

export function describeGate(result: GateResult): string {
  const { gate, met, reason } = result;
  return [`Gate ${gate} is ${met ? 'met' : 'not met'}`, pairOf(result), reason]
    .filter(Boolean)
    .join(': ');
}

export function unmetGates({ gates = [] }: Report): string[] {
  return gates.filter(({ met }) => !met).map(describeGate);
}

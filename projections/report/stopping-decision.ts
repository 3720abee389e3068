/** The wording of a decision to stop a sweep early. */
import type { EventData } from '../../ledgers/events/events.js';
import { formatList, formatPoints, plural } from '../base/format.js';

export type StoppingDecision = EventData<'sweep.decided'>;

/** A tiny difference in scores keeps one digit, so that it does not read as none. */
export function formatUnsignedPoints(share: number): string {
  const text = formatPoints(share).replace('+', '');
  return text === '0.0' ? String(Number((100 * share).toPrecision(1))) : text;
}

export function describeDecision({ margin, comparisons }: StoppingDecision): string {
  return formatList(
    comparisons.map(({ arm, baseline, outcome, settled }) => {
      const relation =
        outcome === 'within-margin'
          ? `within ${formatUnsignedPoints(margin ?? 0)} points of`
          : `${outcome} than`;
      return `${arm} is ${relation} ${baseline} after ${plural(settled, 'task')}`;
    }),
  );
}

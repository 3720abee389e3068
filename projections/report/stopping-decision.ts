/** The wording of a decision to stop a sweep early. */
import type { EventData } from '../../ledgers/events/events.js';
import { formatList, formatPoints, plural } from '../base/format.js';

export type StoppingDecision = EventData<'sweep.decided'>;

export const formatUnsignedPoints = (share: number) => formatPoints(share).replace('+', '');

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

/** The wording of a decision to stop a sweep early. */
import { formatList, formatPoints, plural } from '../base/format.js';
import type { StoppingDecision } from '../sweep/sweep.js';

export type { StoppingDecision };

/** A tiny difference in scores keeps one digit, so that it does not read as none. */
export function formatUnsignedPoints(share: number): string {
  const text = formatPoints(share).replace('+', '');
  return text === '0.0' ? String(Number((100 * share).toPrecision(1))) : text;
}

export function describeDecision({ margin, comparisons }: StoppingDecision): string {
  return formatList(
    comparisons.map(({ arm, baseline, outcome, settled, seeds }) => {
      const when = `after ${seeds ? plural(seeds, 'seed') : plural(settled, 'task')}`;
      if (outcome === 'futile') {
        return `${arm} against ${baseline} is inconclusive and unlikely to find a winner ${when}`;
      }
      const relation =
        outcome === 'within-margin'
          ? `within ${formatUnsignedPoints(margin ?? 0)} points of`
          : `${outcome} than`;
      return `${arm} is ${relation} ${baseline} ${when}`;
    }),
  );
}

import { shellQuote } from '../../../ledgers/shell-quote.js';
import {
  formatInteger,
  formatPoints,
  formatPValue,
  plural,
} from '../../../projections/base/format.js';
import type { ScoringDiff } from '../../../projections/report/scoring-diff.js';
import { cellName } from '../../../projections/sweep/sweep.js';
import { aside, section, table, text, type Block } from '../text/document.js';

const MAX_FLIPS = 40;
const MAX_REASON = 120;

function describeConclusion({
  conclusion,
  difference,
  pAdjusted,
}: ScoringDiff['comparisons'][number]['now']): string {
  return difference === null || pAdjusted === null
    ? conclusion
    : `${conclusion} (${formatPoints(difference)}, p = ${formatPValue(pAdjusted)})`;
}

export function rescoringDocument({
  head,
  scoring,
  against,
  scored,
  flips,
  rescored,
  remeasured,
  reused,
  reusedHint,
  comparisons,
}: ScoringDiff): Block[] {
  const changed = comparisons.filter((each) => each.changed).length;
  const conclusions =
    comparisons.length === 0
      ? ''
      : changed === 0
        ? ', and no conclusion changed'
        : `, and ${plural(changed, 'conclusion')} changed`;
  const counts = [
    `${plural(scored, 'cell is', 'cells are')} scored.`,
    ...(rescored > 0 ? [`${formatInteger(rescored)} more changed only in score.`] : []),
    ...(remeasured > 0 ? [`${plural(remeasured, 'run has', 'runs have')} new measures.`] : []),
  ];
  return [
    {
      kind: 'answer',
      text: `From scoring ${against} to ${scoring}, ${plural(flips.length, 'verdict')} flipped${conclusions}.`,
    },
    aside(counts.join(' ')),
    ...(reusedHint === null
      ? []
      : [
          {
            kind: 'paragraph',
            text: `${plural(reused, 'finding was', 'findings were')} reused from graders that seem unchanged. ${reusedHint}`,
          } as const,
        ]),
    ...table(comparisons, [
      text('comparison', ({ arm, baseline }) => `${arm} against ${baseline}`),
      text('was', ({ was }) => describeConclusion(was)),
      text('now', ({ now }) => describeConclusion(now)),
    ]),
    ...section('Flipped', [
      ...table(flips.slice(0, MAX_FLIPS), [
        text('cell', cellName),
        text('was', ({ was }) => was.outcome),
        text('now', ({ now }) => now.outcome),
        text('why', ({ now }) => now.reason?.slice(0, MAX_REASON) ?? null),
      ]),
      ...(flips.length > MAX_FLIPS
        ? [aside(`--format json lists the other ${formatInteger(flips.length - MAX_FLIPS)}.`)]
        : []),
    ]),
    {
      kind: 'paragraph',
      text: `Reports now show ${scoring}. For the earlier one, add --scoring ${shellQuote([against])}.`,
    },
    aside(`Head ${head}`),
  ];
}

/** Notes about results that are a chosen subset, or whose evidence was redacted. */
import { unique } from '../base/collections.js';
import { formatList } from '../base/format.js';
import { describeRedactedRuns, describeSubset, subsetsOf } from '../sweep/copies.js';
import type { Run, Sweep } from '../sweep/sweep.js';
import type { Comparison, Note } from './types.js';

const REVERSED: Partial<Record<string, string>> = { better: 'worse', worse: 'better' };

/** What the first source of a subset concluded on all its tasks, if it made this comparison. */
export function conclusionInSource(sweep: Sweep, { arm, baseline }: Comparison) {
  const { conclusions = [] } = subsetsOf(sweep).toSorted((a, b) => b.of - a.of)[0] ?? {};
  const find = (first: string, second: string) =>
    conclusions.find((each) => each.arm === first && each.baseline === second)?.conclusion;
  const reverse = find(baseline, arm);
  return find(arm, baseline) ?? (reverse && (REVERSED[reverse] ?? reverse));
}

/** `others` are the report's other notes. */
export function* copyNotes(sweep: Sweep, runs: Run[], others: readonly Note[]): Generator<Note> {
  const subsets = subsetsOf(sweep);
  for (const subset of subsets) yield { code: 'subgroup', message: describeSubset(subset) };
  const said = new Set([
    'subgroup',
    'source-cautions',
    'redacted',
    ...others.map(({ code }) => code),
  ]);
  const lost = unique(subsets.flatMap(({ cautions }) => cautions)).filter(
    (code) => !said.has(code),
  );
  if (lost.length > 0) {
    yield {
      code: 'source-cautions',
      message: `The report of its source had cautions that these tasks alone do not show: ${formatList(lost, Infinity)}.`,
    };
  }
  if (runs.some(({ start }) => start.source?.subset)) {
    yield {
      code: 'subgroup',
      message:
        'Some results were imported from a subset that was chosen afterwards, and p is not corrected for the others that could have been chosen.',
    };
  }
  const redacted = describeRedactedRuns(runs);
  if (redacted) yield { code: 'redacted', message: redacted };
}

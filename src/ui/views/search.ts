/** The words for a search's hits, and the summary that ends it. The command and the page share them. */
import { formatInteger, formatPercent, plural } from '../../../projections/base/format.js';
import type { Hit, SearchSummary } from '../../../projections/search/search.js';
import type { ArmShare, Results } from '../../../projections/search/shares.js';
import { HOLDOUT } from '../../../projections/sweep/loop-state.js';
import { aside, figure, section, table, text, type Block } from '../text/document.js';

export function describeOutcome({ pass, counts }: Hit): string {
  const verdict = pass === null ? 'unscored' : pass ? 'passed' : 'failed';
  return counts ? verdict : `${verdict}, not counted`;
}

export function describePlace(hit: Hit): string {
  return hit.part ? `${hit.in} (${hit.part})` : hit.in;
}

/** The hit's line: before the match, the match, and after it. */
export function splitAtMatch({ context, match, offset }: Hit): [string, string, string] {
  return [context.slice(0, offset), match, context.slice(offset + match.length)];
}

function formatShare(part: number, whole: number): string {
  if (whole === 0) return '-';
  return `${formatInteger(part)}/${formatInteger(whole)} (${formatPercent(part / whole)})`;
}

function sharesTable({ arms, outcome, failed }: SearchSummary): Block[] {
  const isScore = outcome === 'score';
  const result = ({ passed, scored, meanScore }: Results) => {
    if (isScore) {
      return meanScore === null ? '-' : `${meanScore.toFixed(3)} of ${plural(scored, 'run')}`;
    }
    return failed ? null : formatShare(passed, scored);
  };
  const measure = isScore ? 'Mean score' : 'Passed';
  const ifAny = (read: (arm: ArmShare) => number) => (arm: ArmShare) =>
    arms.some(read) ? formatInteger(read(arm)) : null;
  return table(arms, [
    text('Arm', ({ arm }) => arm),
    figure(
      failed ? 'Failed runs that match' : 'Runs that match',
      ({ matching, runs, incomplete }) =>
        `${incomplete > 0 ? 'at least ' : ''}${formatShare(matching.runs, runs)}`,
    ),
    figure(`${measure}, of those`, ({ matching }) => result(matching)),
    figure(`${measure}, of the rest`, ({ notMatching }) => result(notMatching)),
    figure(
      'Partly read',
      ifAny(({ incomplete }) => incomplete),
    ),
    figure(
      'No text',
      ifAny(({ withoutText }) => withoutText),
    ),
  ]);
}

function notesOn({ runs, matchingUncounted, arms, failed, unscored, where }: SearchSummary) {
  const hasUnscored = arms.some(({ matching, notMatching }) =>
    [matching, notMatching].some(({ runs: all, scored }) => scored < all),
  );
  const uncounted = where.includes(HOLDOUT)
    ? 'one that selected a candidate'
    : 'a retried, excluded or unfinished one';
  return [
    where.length > 0 && `The table is of the tasks with ${where.join(' and ')}.`,
    matchingUncounted > 0 &&
      `The table leaves out ${plural(matchingUncounted, 'matching run')} that the report does not count, such as ${uncounted}.`,
    !failed &&
      arms.length > 0 &&
      'Each run counts once here, whereas the report weighs tasks equally, so its figures can differ.',
    hasUnscored && 'Unscored runs count in the share that match, and not in the results beside it.',
    failed &&
      unscored === 'exclude' &&
      'A run without a verdict, such as a timeout, counts as failed only with --unscored fail.',
    runs.incomplete > 0 &&
      `${plural(runs.incomplete, 'run')} had no match in the part that could be read, and may have one in the rest.`,
    runs.withoutText > 0 &&
      `${plural(runs.withoutText, 'run has', 'runs have')} no text to search in these places, and no share counts them.`,
  ].filter((note) => note !== false);
}

export function searchDocument(summary: SearchSummary): Block[] {
  const { matching, notMatching, incomplete, withoutText } = summary.runs;
  const searched = matching + notMatching + incomplete;
  const runs = (count: number) => plural(count, summary.failed ? 'failed run' : 'run');
  if (searched === 0) {
    const why =
      withoutText > 0
        ? `there is no text in these places (${summary.in.join(', ')}) for the ${runs(withoutText)}`
        : `there are ${runs(0)}`;
    return [{ kind: 'answer', text: `Nothing was searched: ${why}.` }];
  }
  const shares = sharesTable(summary);
  return [
    { kind: 'answer', text: `Found in ${formatInteger(matching)} of ${runs(searched)}.` },
    ...section('By arm (exploratory)', shares),
    ...notesOn(summary).map(aside),
    ...(shares.length > 0
      ? [
          aside(
            'Exploratory: the pattern was chosen after the runs, and a match may only mark a harder task.',
          ),
        ]
      : []),
  ];
}

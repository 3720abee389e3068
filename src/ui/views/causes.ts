/** The causes of failure as a table, for the report and for `failures`. */
import { formatInteger } from '../../../projections/base/format.js';
import type { Cause, CauseSummary } from '../../../projections/report/rank-causes.js';
import type { Report } from '../../../projections/report/types.js';
import { aside, figure, ifKnown, table, text, type Block } from '../text/document.js';

/** With more arms than this, a column for each would not fit. */
const MAX_ARM_COLUMNS = 6;
const MAX_LABEL_LENGTH = 160;

/** The cause in words, with the check that failed most where that adds to them. */
export function describeCause({ kind, label, checks: [check] }: Cause): string {
  const words = kind === 'check' || check === undefined ? label : `${label} (such as "${check}")`;
  const characters = Array.from(words);
  return characters.length > MAX_LABEL_LENGTH
    ? `${characters.slice(0, MAX_LABEL_LENGTH).join('')}…`
    : words;
}

export function causesTable(causes: readonly CauseSummary[]): Block[] {
  const arms = causes[0]?.arms.map(({ arm }) => arm) ?? [];
  const columns = arms.map((arm, index) =>
    figure(arm, (cause: CauseSummary) => ifKnown(cause.arms[index]?.cells, formatInteger) ?? '-'),
  );
  const list = text('cells in each arm', (cause: CauseSummary) =>
    cause.arms
      .flatMap(({ arm, cells }) => (cells ? `${arm} (${formatInteger(cells)})` : []))
      .join(', '),
  );
  return table(causes, [
    text('cause', describeCause),
    ...(arms.length > MAX_ARM_COLUMNS ? [list] : columns),
  ]);
}

/** The report's table of unscored cells has these. */
export const UNSCORED_KINDS = [
  'tainted',
  'timeout',
  'capped',
  'dead',
  'crashed',
  'no-verdict',
  'retried',
];

/** Empty where it would only repeat the rest of the report. */
export function topCausesBlocks({ causes }: Report): Block[] {
  if (causes.every(({ kind }) => kind === 'amended' || UNSCORED_KINDS.includes(kind))) return [];
  return [
    ...causesTable(causes),
    aside('A cell can have several causes. --project failures has them all, with runs to open.'),
  ];
}

export const GUESS_NOTE = '"Said it was done" is a guess from the words of the final answer.';

import { maxBy, sumBy } from 'es-toolkit';
import { shellQuote } from '../../../ledgers/shell-quote.js';
import { formatInteger, formatList, plural } from '../../../projections/base/format.js';
import {
  failures as failuresProjection,
  type ArmFailures,
  type Failures,
} from '../../../projections/failures.js';
import type { CauseSummary } from '../../../projections/report/rank-causes.js';
import { aside, figure, section, table, text, type Block } from '../text/document.js';
import { printable } from '../text/printable.js';
import { causesTable, describeCause, GUESS_NOTE, UNSCORED_KINDS } from './causes.js';
import type { View } from './index.js';

const MAX_CAUSES = 15;
const MAX_RUNS_PER_CAUSE = 3;
const MAX_TASKS = 20;

const TASK_LIST_TITLES = [
  ['neverPassed', 'No arm passed'],
  ['seedsDisagree', 'Seeds disagree'],
  ['alwaysPassed', 'Every arm passed'],
] as const;

const EVIDENCE_WORDS = [
  ['check', 'no checks'],
  ['no-change', 'no count of changed files'],
  ['broke-tests', 'no test results from before the run'],
  ['false-claim', 'no final answer'],
] as const;

const cellsOf = ({ passed, failed, unscored }: ArmFailures) => passed + failed + unscored;

function firstCauseSentence({ arms, causes: [first] }: Failures): string | undefined {
  const arm = arms.find(({ arm }) => arm === first?.rankedBy);
  if (!first || !arm) return undefined;
  const cellsIn = (name: string | null) =>
    first.arms.find(({ arm }) => arm === name)?.cells ?? null;
  const [own, other] = [cellsIn(arm.arm) ?? 0, cellsIn(arm.against)];
  const reference = arms.find((each) => each.arm === arm.against);
  const against =
    reference && other !== null
      ? `, against ${formatInteger(other)} of ${formatInteger(cellsOf(reference))} in ${reference.arm}`
      : '';
  return `Look first at ${arm.arm}: ${describeCause(first)} in ${formatInteger(own)} of ${plural(cellsOf(arm), 'cell')}${against}.`;
}

/** Undefined if a cause sets an arm apart, or may do so. */
function commonCauseSentence({ arms, causes }: Failures): string | undefined {
  const isShared = arms.every((arm) => arm.causes.every(({ excess }) => excess === 0));
  const totalOf = (cause: CauseSummary) => sumBy(cause.arms, ({ cells }) => cells ?? 0);
  const common = maxBy(causes, totalOf);
  if (!common || (arms.length > 1 && !isShared)) return undefined;
  const lead =
    arms.length > 1 ? 'No cause sets an arm apart. The most common is' : 'The most common cause is';
  return `${lead}: ${describeCause(common)}, in ${formatInteger(totalOf(common))} of ${plural(sumBy(arms, cellsOf), 'cell')}.`;
}

function answerOf(failures: Failures): string {
  const { arms } = failures;
  const total = (key: 'passed' | 'failed' | 'unscored' | 'unexplained') =>
    sumBy(arms, (arm) => arm[key]);
  const [failed, unscored, unexplained] = [
    total('failed'),
    total('unscored'),
    total('unexplained'),
  ];
  const endedBadly = sumBy(
    arms.flatMap(({ causes }) => causes).filter(({ kind }) => UNSCORED_KINDS.includes(kind)),
    ({ mainCells }) => mainCells,
  );
  // A cause in a few cells must not pass for the explanation of all.
  if (unexplained > (failed + endedBadly) / 2) {
    const share = unexplained < failed ? `${formatInteger(unexplained)} of the` : 'the';
    return `The ledger shows no cause for ${share} ${plural(failed, 'failed cell')}.`;
  }
  const sentence = commonCauseSentence(failures) ?? firstCauseSentence(failures);
  if (sentence) return sentence;
  if (total('passed') === 0) return 'No cell has a verdict.';
  return unscored > 0
    ? `No cell failed, but ${formatInteger(unscored)} of ${plural(sumBy(arms, cellsOf), 'cell')} got no verdict.`
    : 'No cell failed.';
}

/** Without this, a cause that is not listed would seem not to have happened. */
function unknownNote({ arms, unknown }: Failures): Block[] {
  const gaps = EVIDENCE_WORDS.filter(([kind]) => unknown[kind] > 0);
  const failed = sumBy(arms, (arm) => arm.failed);
  if (gaps.length === 0) return [];
  const items = gaps.map(([kind, words]) => `${plural(unknown[kind], 'has', 'have')} ${words}`);
  return [
    aside(`Some causes cannot be seen: of ${plural(failed, 'failed cell')}, ${formatList(items)}.`),
  ];
}

function cautions({ progress: { done, planned }, outcome }: Failures): Block[] {
  const items = [
    done < planned &&
      `Only ${formatInteger(done)} of ${plural(planned, 'cell')} are done, and failures often end sooner than passes.`,
    outcome === 'score' &&
      'The report compares scores. Here a cell has failed unless it passed, whatever its score.',
  ].filter((item) => item !== false);
  return section('Take care', items.length > 0 ? [{ kind: 'list', items }] : []);
}

function armsTable({ arms }: Failures): Block[] {
  const count = (title: string, read: (arm: ArmFailures) => number) =>
    figure(title, (arm: ArmFailures) => formatInteger(read(arm)));
  return table(arms, [
    text('arm', ({ arm }) => arm),
    count('passed', ({ passed }) => passed),
    count('failed', ({ failed }) => failed),
    ...(arms.some(({ unexplained }) => unexplained > 0)
      ? [count('with no known cause', ({ unexplained }) => unexplained)]
      : []),
    count('unscored', ({ unscored }) => unscored),
    count('tasks whose seeds disagree', ({ seedsDisagree }) => seedsDisagree.length),
  ]);
}

function causesBlocks({ causes }: Failures): Block[] {
  if (causes.length === 0) return [];
  const more = causes.length - MAX_CAUSES;
  const notes = [
    'A cell can have several causes. Those that set an arm apart come first; none is tested for significance.',
    causes.some(({ kind }) => kind === 'false-claim') && GUESS_NOTE,
    more > 0 && `--format json has the other ${formatInteger(more)}.`,
  ];
  return [...causesTable(causes.slice(0, MAX_CAUSES)), aside(notes.filter(Boolean).join(' '))];
}

function runsToOpen({ causes, scoring, scorings }: Failures, ledger: string): Block[] {
  const flags = scorings.length > 1 ? ['--scoring', scoring] : [];
  const command = (run: string) => {
    const looksLikeFlag = [ledger, run].some((word) => word.startsWith('-'));
    const words = looksLikeFlag ? [...flags, '--', ledger, run] : [ledger, run, ...flags];
    return shellQuote(['replay', 'show', ...words]);
  };
  const lines = causes.slice(0, MAX_CAUSES).flatMap((cause) =>
    cause.arms
      .toSorted((a, b) => (b.cells ?? 0) - (a.cells ?? 0))
      .slice(0, MAX_RUNS_PER_CAUSE)
      .flatMap(({ arm, run }) =>
        run === null ? [] : [`# ${arm}: ${describeCause(cause)}`, command(run)],
      ),
  );
  return lines.length > 0 ? [{ kind: 'verbatim', text: lines.map(printable).join('\n') }] : [];
}

function taskLists(failures: Failures): Block[] {
  return TASK_LIST_TITLES.flatMap(([key, title]) => {
    const tasks = failures[key];
    if (tasks.length === 0) return [];
    return section(`${title} (${plural(tasks.length, 'task')})`, [
      { kind: 'paragraph', text: formatList(tasks, MAX_TASKS) },
      ...(tasks.length > MAX_TASKS ? [aside('--format json or csv lists them all.')] : []),
      ...(key === 'neverPassed' && failures.outcome !== 'score'
        ? [aside('Such a task may be broken. `replay check` tries its graders on its solution.')]
        : []),
    ]);
  });
}

function compactDocument(failures: Failures): Block[] {
  return [
    { kind: 'answer', text: answerOf(failures) },
    ...causesTable(failures.causes.slice(0, MAX_CAUSES)),
    ...armsTable(failures),
  ];
}

function failuresDocument(failures: Failures, ledger = '-'): Block[] {
  const { where, scoring, head } = failures;
  const selection = where.length > 0 ? `Tasks where ${where.join(' and ')}. ` : '';
  return [
    { kind: 'answer', text: answerOf(failures) },
    ...cautions(failures),
    ...section('Cells', armsTable(failures)),
    ...section('Causes', [...causesBlocks(failures), ...unknownNote(failures)]),
    ...section('Runs to open', runsToOpen(failures, ledger === '-' ? 'LEDGER' : ledger)),
    ...taskLists(failures),
    { kind: 'paragraph', text: `${selection}Scoring ${scoring}.` },
    aside(`Head ${head}`),
  ];
}

const COLUMNS = [
  ...['kind', 'arm', 'against', 'passed', 'failed', 'unscored', 'unexplained'],
  ...['cause', 'label', 'cells', 'mainCells', 'excess', 'run', 'task'],
];

/** A row for each arm, each cause in an arm, and each listed task. `kind` tells them apart. */
function failuresRows(failures: Failures): object[] {
  const { arms, scoring, head } = failures;
  const rows: Record<string, unknown>[] = [
    ...arms.map((arm) => ({ ...arm, kind: 'arm' })),
    ...arms.flatMap(({ arm, against, causes }) =>
      causes.map((cause) => ({ ...cause, kind: 'cause', cause: cause.kind, arm, against })),
    ),
    ...failures.neverPassed.map((task) => ({ kind: 'neverPassed', task })),
    ...failures.alwaysPassed.map((task) => ({ kind: 'alwaysPassed', task })),
    ...arms.flatMap(({ arm, seedsDisagree }) =>
      seedsDisagree.map((task) => ({ kind: 'seedsDisagree', arm, task })),
    ),
  ];
  return rows.map((row) => ({
    ...Object.fromEntries(COLUMNS.map((column) => [column, row[column]])),
    scoring,
    head,
  }));
}

export const view: View<Failures> = {
  flags: ['baseline', 'unscored', 'scoring', 'where'],
  projection: failuresProjection,
  document: failuresDocument,
  compactDocument,
  rows: failuresRows,
};

/**
 * Exports JUnit XML: a suite for each arm, and a case for each cell. Only a failing verdict is a
 * failure.
 */
import { isType } from '../../../ledgers/events/events.js';
import { compareText, countOf, groupBy } from '../../../projections/base/collections.js';
import { copyString } from '../../../projections/base/format.js';
import {
  cellOutcomesOf,
  sumOrNull,
  type CellOutcome,
} from '../../../projections/report/outcomes.js';
import { scoreOf, type Cell } from '../../../projections/sweep/sweep.js';
import type { Exporter } from '../base/exporter.js';

interface TestCase {
  cell: Cell;
  outcome: CellOutcome | undefined;
}

const MAX_TEXT = 10_000;
const MAX_MESSAGE = 300;
/** XML 1.0 cannot represent these characters, even as character references. */
const FORBIDDEN_CHARACTERS = /[^\t\n\r\x20-\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu;

function escapeXml(text: string, special = /[&<>\r]/g): string {
  return text
    .replace(
      FORBIDDEN_CHARACTERS,
      (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
    )
    .replace(special, (char) => `&#${char.charCodeAt(0)};`);
}

function attributes(values: Record<string, string | number | undefined>): string {
  return Object.entries(values)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => ` ${name}="${escapeXml(String(value), /[&<>"\t\n\r]/g)}"`)
    .join('');
}

function truncate(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).replace(/\p{Cs}$/u, '')}…` : text;
}

const hasFailed = ({ outcome }: TestCase) => outcome?.verdict?.pass === false;

function timeOf(cases: readonly TestCase[]): string | undefined {
  const rounds = cases.flatMap(({ outcome }) => outcome?.rounds ?? []);
  return rounds.length > 0
    ? sumOrNull(rounds, ({ end }) => end?.wallSeconds)?.toFixed(3)
    : undefined;
}

function totalsOf(cases: readonly TestCase[]) {
  return {
    tests: cases.length,
    failures: countOf(cases, hasFailed),
    errors: 0,
    time: timeOf(cases),
  };
}

function detailsOf({ outcome }: TestCase, answer?: string | null): string[] {
  if (!outcome) return [`<skipped message="not finished"/>`];
  const { verdict, end, reason } = outcome;
  if (!verdict) {
    const cause = end.status === 'completed' ? 'no verdict' : end.status;
    const message = truncate(reason ? `${cause}: ${reason}` : cause, MAX_MESSAGE);
    return [`<skipped${attributes({ message })}/>`];
  }
  if (verdict.pass) return [];
  const failed = (verdict.checks ?? [])
    .filter(({ pass }) => !pass)
    .map((check) => (check.reason ? `${check.name}: ${check.reason}` : check.name));
  const message = truncate(failed[0] ?? reason ?? `scored ${scoreOf(verdict)}`, MAX_MESSAGE);
  return [
    `<failure${attributes({ message })}>${escapeXml(truncate(failed.join('\n'), MAX_TEXT))}</failure>`,
    ...(answer ? [`<system-out>${escapeXml(answer)}</system-out>`] : []),
  ];
}

function renderTestCase(each: TestCase, answer?: string | null): string {
  const { task, arm, seed } = each.cell;
  const caseAttributes = attributes({
    classname: arm,
    name: `${task} [seed ${seed}]`,
    time: timeOf([each]),
  });
  const details = detailsOf(each, answer).map((element) => `      ${element}\n`);
  return details.length > 0
    ? `    <testcase${caseAttributes}>\n${details.join('')}    </testcase>\n`
    : `    <testcase${caseAttributes}/>\n`;
}

export const junit: Exporter = {
  kind: 'junit',
  // The `head` property tells these from the reports of test runners.
  opening:
    /^<\?xml .*\n<testsuites .*\n(<\/testsuites>|.*\n *<properties>\n *<property name="head")/,
  keeps: ['run.finished'],
  slim(entry) {
    const answer = isType(entry, 'run.finished') ? entry.data.answer : null;
    return { ...entry, data: { answer: answer && copyString(truncate(answer, MAX_TEXT)) } };
  },

  *file(ledger) {
    const { sweep, scoring, head, isSelected } = ledger;
    const all = sweep.cells
      .values()
      .filter(({ task }) => isSelected(task))
      .sort((a, b) => compareText(a.task, b.task) || a.seed - b.seed)
      .map((cell): TestCase => ({ cell, outcome: cellOutcomesOf([cell], scoring)[0] }));
    const byArm = groupBy(all, ({ cell }) => cell.arm);
    const suites = [...sweep.arms].map((arm) => ({ arm, cases: byArm.get(arm) ?? [] }));
    // If a run has several `run.finished` entries the first one counts, so reverse them to let it
    // win in the map.
    const ends = ledger.entries.filter((entry) => isType(entry, 'run.finished')).reverse();
    const answers = new Map(ends.map(({ run, data }) => [run, data.answer]));

    yield '<?xml version="1.0" encoding="UTF-8"?>\n';
    yield `<testsuites${attributes({ name: sweep.plan.name ?? 'sweep', ...totalsOf(all) })}>\n`;
    for (const { arm, cases } of suites) {
      const skipped = countOf(cases, ({ outcome }) => !outcome?.verdict);
      yield `  <testsuite${attributes({ name: arm, ...totalsOf(cases), skipped })}>\n`;
      const properties = Object.entries({ head, scoring }).map(
        ([name, value]) => `      <property${attributes({ name, value })}/>\n`,
      );
      yield `    <properties>\n${properties.join('')}    </properties>\n`;
      for (const each of cases) yield renderTestCase(each, answers.get(each.cell.run?.id ?? ''));
      yield '  </testsuite>\n';
    }
    yield '</testsuites>\n';
  },
};

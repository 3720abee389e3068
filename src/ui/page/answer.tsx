/** The report's sentences and tables, as `replay` prints them. */
import { formatInteger, plural } from '../../../projections/base/format.js';
import type { Dashboard } from '../../../projections/dashboard/dashboard.js';
import type { Report } from '../../../projections/report/types.js';
import { describeAmendment } from '../../../projections/sweep/amendments.js';
import { Blocks } from '../text/html.js';
import { printable } from '../text/printable.js';
import { answerSentences } from '../views/answer.js';
import { reportTables } from '../views/report.js';
import { describeOpenRuns } from '../views/status.js';
import { neverUsedMessages, withoutNeverUsed } from '../views/treatments.js';
import { TaskListLink } from './common/links.js';
import { Card } from './common/parts.js';

/** The report's own words for these notes name flags, where the page has a switch. */
const PAGE_WORDS: Partial<Record<string, string>> = {
  holdout:
    'These are the holdout tasks, which the loop never saw. For those on which it chose its candidates, set Tasks to "selection".',
  selected:
    'These arms were proposed and selected on these very tasks, so this is no evidence of a gain. `replay certify` tests the winner on other tasks.',
};

function Notes({ label, items }: { label: string; items: string[] }) {
  if (items.length === 0) return null;
  return (
    <ul class="notes" aria-label={label}>
      {items.map((item) => (
        <li>{printable(item)}</li>
      ))}
    </ul>
  );
}

export function Answer({ dashboard }: { dashboard: Dashboard }) {
  const { report, grid } = dashboard;
  const first = printable(answerSentences(report)[0] ?? '');
  // Split the sentence into its claim, which is shown in large type, and the figures that follow.
  const [, claim = first, figures] =
    /^(.*? (?:by [\d.]+ points,|points of .*?:|is (?:inconclusive(?: so far)?|still open):))(.*)$/.exec(
      first,
    ) ?? [];
  const notes = withoutNeverUsed(report.notes);
  const { done, planned } = dashboard.progress;
  const progress = [
    `${formatInteger(done)} of ${plural(planned, 'cell')} done`,
    ...describeOpenRuns(dashboard.progress),
    `${plural(grid.rows.length, 'task')}, ${plural(grid.arms.length, 'arm')}`,
    report.where.length > 0 && `where ${printable(report.where.join(' and '))}`,
  ];
  return (
    <section id="answer" aria-label="The answer">
      <Notes label="Never used" items={neverUsedMessages(report)} />
      <p class="answer">
        <strong>{claim}</strong>
        {figures}
      </p>
      <div class="progress">
        <progress max={Math.max(1, planned)} value={done} aria-label="Cells done" />
        <span>{progress.filter(Boolean).join(' · ')}</span>
      </div>
      <Notes
        label="Take care"
        items={notes.map(({ code, message }) => PAGE_WORDS[code] ?? message)}
      />
      <Notes label="Amendments" items={report.amendments.map(describeAmendment)} />
    </section>
  );
}

export function Figures({ report }: { report: Report }) {
  return (
    <Card id="figures" title="All figures">
      {answerSentences(report)
        .slice(1)
        .map((sentence) => (
          <p>{printable(sentence)}</p>
        ))}
      <div class="sections">
        <Blocks Link={TaskListLink} blocks={reportTables(report, { hasCauses: false })} />
      </div>
    </Card>
  );
}

/** `replay <ledger> --format html`: prints a self-contained page that can be shared as one file. */
import { badInput } from '../../../ledgers/errors.js';
import { openSource } from '../../../ledgers/reading/source.js';
import { reportOf, type ReportOptions } from '../../../projections/report/report.js';
import { titleOf } from '../../../projections/status.js';
import { withoutAmendments } from '../../../projections/sweep/amendments.js';
import { applyAmendments } from '../../../projections/sweep/apply-amendments.js';
import { wholeSweep } from '../../../projections/sweep/fold-sweep.js';
import { sweepUnderScoring } from '../../../projections/sweep/scoring-view.js';
import { taskFilter } from '../../../projections/sweep/selection.js';
import { statusesOf } from '../../../projections/sweep/sweep-status.js';
import { indexRuns } from '../../../replay/index-runs.js';
import { observe } from '../../system/processes/observe.js';
import { packCandidateDiffs } from '../../ui/server/candidate-diffs.js';
import { feed, serialiseUpdate, withoutCheckNames } from '../../ui/server/feed.js';
import { renderPage } from '../../ui/server/html-page.js';
import { packDetails, packJson } from '../../ui/server/snapshot.js';
import { reportDocument } from '../../ui/views/report.js';
import { print, warn } from '../terminal/output.js';
import { enforceGates } from './enforce-gates.js';
import { replayNow } from './replay-now.js';
import { chooseView, type ProjectFlags } from './show-view.js';

export interface HtmlFlags extends ProjectFlags {
  transcripts: boolean;
}

async function reportPage(ledger: string, flags: HtmlFlags): Promise<string> {
  const { baseline, outcome, unscored, scoring, where, by, gate, until } = flags;
  const options: ReportOptions = { baseline, outcome, unscored, scoring, where, by, gate };
  const source = await openSource(ledger);
  try {
    const { fold, ranges } = await indexRuns(source, { feed, wholeSweep }, until);
    const { pipeline, position, tornBytes } = fold;
    fold.warnings(source, until).forEach(warn);
    const results = fold.results();
    const hasGrown = (await source.file.stat()).size > source.size;
    const seen = observe(results.wholeSweep, {
      ledger,
      isForFile: true,
      openImport: pipeline.openImport,
      hasMore: () => (until !== undefined && position.entries > until) || hasGrown,
    });
    const amended = applyAmendments(results.wholeSweep);
    // A command line can hold private paths and prompts, so it goes in only where work is left.
    const hasWorkLeft = statusesOf(amended, scoring ?? results.wholeSweep.scoring).some(
      ({ resume }) => resume !== null,
    );
    const observed = {
      ...seen,
      // The file may be read at any later time, so it cannot say that anything is still running.
      isAlive: seen.isAlive === false ? false : null,
      resumeCommands: flags.transcripts && hasWorkLeft ? seen.resumeCommands : {},
    };
    const report = reportOf(results.wholeSweep, position, options, observed);
    enforceGates(report);
    const { entries, head } = position;
    const chain = {
      entries,
      head,
      tornBytes,
      damage: null,
      warnings: pipeline.warnings,
      observed,
    };
    // The page can be rewound to before an amendment, so it needs every run as it was recorded.
    const { sweep } = sweepUnderScoring(withoutAmendments(results.wholeSweep), options);
    const indexed = { ledger, source, sweep, ranges, until: entries - 1 };
    const isSelected = taskFilter(sweep, options);
    const lines = withoutCheckNames(
      results.feed,
      (run) => !flags.transcripts || !isSelected(sweep.runs.get(run)?.start.task ?? ''),
    );
    const snapshot = {
      update: packJson(serialiseUpdate(lines, { chain })),
      details: flags.transcripts ? await packDetails(indexed, report.scoring, options, warn) : [],
      candidateDiffs: flags.transcripts ? await packCandidateDiffs(ledger, sweep, warn) : [],
    };
    // The causes of failure name checks.
    const blocks = reportDocument(flags.transcripts ? report : { ...report, causes: [] });
    const title = titleOf(amended) ?? 'Report';
    return renderPage(title, blocks, { options, snapshot });
  } finally {
    await source.file.close();
  }
}

export async function html(ledger: string, flags: HtmlFlags): Promise<void> {
  const { transcripts: _, ...projectFlags } = flags;
  const { view, projection } = await chooseView(projectFlags);
  if (flags.project === 'report') return print(await reportPage(ledger, flags));
  if (flags.project === 'failures' && !flags.transcripts) {
    throw badInput(
      '--no-transcripts does not apply to failures, which names the failed checks',
      "Leave it out, or leave out --project: the report's page then has the other causes.",
    );
  }
  const { result, lead } = await replayNow(ledger, view, projection, projectFlags);
  return print(renderPage(flags.project, [...lead, ...(view.document?.(result) ?? [])]));
}

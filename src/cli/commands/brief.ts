/** `replay <ledger> --format markdown --brief`: the report in a few lines, for a pull request. */
import { badInput } from '../../../ledgers/errors.js';
import { report } from '../../../projections/report/report.js';
import { replayUnchecked } from '../../../replay/replay.js';
import { toMarkdown, withoutAutolinks } from '../../ui/text/markdown.js';
import { briefDocument } from '../../ui/views/brief.js';
import { print, warn } from '../terminal/output.js';
import { enforceGates } from './enforce-gates.js';
import type { HtmlFlags } from './html.js';

export async function briefCommand(ledger: string, flags: HtmlFlags): Promise<void> {
  const { project, format, transcripts, until, ...options } = flags;
  if (project !== 'report') throw badInput(`--brief does not apply to ${project}`, 'Leave it out.');
  if (format !== 'markdown') {
    throw badInput('--brief applies only to --format markdown', 'Give both, or leave --brief out.');
  }
  if (options.by !== undefined || !transcripts) {
    const flag = transcripts ? '--by' : '--no-transcripts';
    throw badInput(`${flag} does not apply to --brief`, 'Leave one of them out.');
  }
  const { result } = await replayUnchecked(
    ledger,
    { result: report(options) },
    { until, onWarning: warn },
  );
  enforceGates(result);
  await print(withoutAutolinks(toMarkdown(briefDocument(result))));
}

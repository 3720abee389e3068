/** `replay <ledger> --format markdown --brief`: the report in a few lines, for a pull request. */
import { badInput } from '../../../ledgers/errors.js';
import { toMarkdown, withoutAutolinks } from '../../ui/text/markdown.js';
import { briefDocument } from '../../ui/views/brief.js';
import { view } from '../../ui/views/report.js';
import { print } from '../terminal/output.js';
import { enforceGates } from './enforce-gates.js';
import type { HtmlFlags } from './html.js';
import { replayNow } from './replay-now.js';

export async function briefCommand(ledger: string, flags: HtmlFlags): Promise<void> {
  const { project, format, transcripts, until: _, ...options } = flags;
  if (project !== 'report') throw badInput(`--brief does not apply to ${project}`, 'Leave it out.');
  if (format !== 'markdown') {
    throw badInput('--brief applies only to --format markdown', 'Give both, or leave --brief out.');
  }
  if (options.by !== undefined || !transcripts) {
    const flag = transcripts ? '--by' : '--no-transcripts';
    throw badInput(`${flag} does not apply to --brief`, 'Leave one of them out.');
  }
  const { result } = await replayNow(ledger, view, view.projection(options), flags);
  enforceGates(result);
  await print(withoutAutolinks(toMarkdown(briefDocument(result))));
}

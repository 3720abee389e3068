/** `replay rescore`. */
import { unique } from '../../../projections/base/collections.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { rescoreLedger, type RescoreOptions } from '../../runner/rescore/rescore-ledger.js';
import { rescoringDocument } from '../../ui/views/rescoring.js';
import { withTerminalHost } from '../terminal/host.js';
import { printNoVerdictHints } from '../terminal/no-verdict-hints.js';
import { printNotice, printResult, warn, type ResultFormat } from '../terminal/output.js';
import { signalExitCode } from '../terminal/signals.js';
import { resumeCommand } from './resume-command.js';

export interface RescoreFlags extends RescoreOptions {
  format?: ResultFormat;
}

export async function rescoreCommand(
  ledger: string,
  path: string | undefined,
  flags: RescoreFlags,
): Promise<void> {
  const { scoring, currentScoring, diff, damage, signal } = await withTerminalHost(
    async (host) => ({
      ...(await rescoreLedger(ledger, path, { ...flags, resume: resumeCommand() }, host)),
      signal: String(host.signal.reason),
    }),
  );
  const retryCommand = resumeCommand(...(flags.as === undefined ? ['--as', scoring] : []));
  if (!diff) {
    process.exitCode = signalExitCode(signal);
    printNotice(
      `Stopped early. Reports show ${currentScoring} until it is finished: ${retryCommand}`,
    );
    return;
  }

  await printResult(diff, rescoringDocument, flags.format);
  const { noVerdict } = diff;
  if (noVerdict.length > 0) {
    warn(
      `${plural(noVerdict.length, 'run has', 'runs have')} no verdict: ${formatList(unique(noVerdict.map(({ reason }) => reason?.slice(0, 400) ?? 'not graded')), 3)}`,
    );
    printNoVerdictHints(
      noVerdict.map(({ retryable }) => retryable),
      `To try those again: ${retryCommand}`,
    );
  }
  if (damage) throw damage;
}

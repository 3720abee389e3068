/** `replay init --from-git`. */
import { shellQuote } from '../../../ledgers/shell-quote.js';
import { countOf } from '../../../projections/base/collections.js';
import { formatDuration, formatList, formatUsd, plural } from '../../../projections/base/format.js';
import { initFromGit, type FromGitOptions, type FromGitResult } from '../../from-git/from-git.js';
import { droppedCounts, needsWriter, VAGUE_HINT } from '../../from-git/summary.js';
import { unnamedInterface } from '../../from-git/sweep-text.js';
import type { WrittenPrompts } from '../../from-git/write-prompts.js';
import { printable } from '../../ui/text/printable.js';
import { formatCost } from '../../ui/views/answer.js';
import { withTerminalHost } from '../terminal/host.js';
import { print, printNotice } from '../terminal/output.js';
import { signalExitCode } from '../terminal/signals.js';

const STOPPED_BY = {
  limit: 'Older changes were not looked at. --limit asks for more tasks.',
  failures: 'Older changes were not looked at, since the tests of many in a row did not work.',
};

function promptLines(
  sweepFile: string,
  { tasks }: FromGitResult,
  prompts: WrittenPrompts,
): (string | false)[] {
  const { writtenCount, stoppedBecause, budgetUsd, spent } = prompts;
  const cost = spent.complete
    ? formatUsd(spent.countedUsd)
    : `${formatCost(spent.usd, false) ?? 'an unknown cost'}, counted as ${formatUsd(spent.countedUsd)},`;
  const otherCount = tasks.length - writtenCount;
  return [
    `The agent wrote ${writtenCount} of ${plural(tasks.length, 'prompt')}, for ${cost} of a budget of ${formatUsd(budgetUsd)}.`,
    otherCount > 0 &&
      `${plural(otherCount, 'task keeps', 'tasks keep')} the prompt from the commit message, and the file says which.`,
    stoppedBecause !== null && `It stopped since ${stoppedBecause.replace(/\.?$/, '.')}`,
    stoppedBecause !== null &&
      `To have it write the rest, delete ${sweepFile} and repeat the command, with a higher --prompt-budget if need be. No prompt is paid for again.`,
  ];
}

function summaryLines(sweepFile: string, result: FromGitResult, seconds: number): string[] {
  const { tasks, dropped, stoppedBy, treatment, droppedFile } = result;
  const unnamed = countOf(tasks, (task) => unnamedInterface(task).length > 0);
  return [
    `Wrote ${sweepFile}, with ${plural(tasks.length, 'checked task')} from ${plural(tasks.length + dropped.length, 'change')}, in ${formatDuration(seconds)}.`,
    dropped.length > 0 && `Dropped ${dropped.length}, which ${droppedFile} lists:`,
    ...droppedCounts(result).map((line) => `  ${line}`),
    needsWriter(result) && VAGUE_HINT,
    stoppedBy && STOPPED_BY[stoppedBy],
    treatment.length > 0 && `The arms are "without" and "with" ${formatList(treatment, 6)}.`,
    ...(result.prompts ? promptLines(sweepFile, result, result.prompts) : []),
    unnamed > 0 &&
      `The tests of ${plural(unnamed, 'task')} use new names that the prompt does not give. The file marks them with REVIEW.`,
    'Read the prompts, and then see the plan:',
    `  ${shellQuote(['replay', 'run', sweepFile, '--dry-run'])}`,
  ].filter((line) => typeof line === 'string');
}

export function fromGitCommand(sweepFile: string, options: FromGitOptions): Promise<void> {
  return withTerminalHost(async (host) => {
    const startedMs = performance.now();
    const result = await initFromGit(sweepFile, options, host);
    if (result) {
      const lines = summaryLines(sweepFile, result, (performance.now() - startedMs) / 1000);
      return print(`${lines.map(printable).join('\n')}\n`);
    }
    process.exitCode = signalExitCode(String(host.signal.reason));
    printNotice('Stopped. The same command goes on from here.');
  });
}

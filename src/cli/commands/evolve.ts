/** `replay evolve` and `replay certify`. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { shellQuote } from '../../../ledgers/shell-quote.js';
import { plural } from '../../../projections/base/format.js';
import type { Certification } from '../../../projections/evolve/certification.js';
import { staircaseRows } from '../../../projections/evolve/staircase.js';
import { HOLDOUT } from '../../../projections/sweep/loop-state.js';
import { loopPlanDocument } from '../../evolve/dry-run.js';
import { recoveryHints } from '../../evolve/recovery.js';
import {
  certifyLoop,
  planLoop,
  runLoop,
  type CertifyOptions,
  type EvolveOptions,
} from '../../evolve/run-loop.js';
import { bundlePathOf } from '../../evolve/search.js';
import type { SweepEnding } from '../../runner/session.js';
import type { Block } from '../../ui/text/document.js';
import { certificationSentence, view } from '../../ui/views/staircase.js';
import { withTerminalHost } from '../terminal/host.js';
import { printNotice, printResult, stderrLog, type ResultFormat } from '../terminal/output.js';
import { applyExitCode, ignoreClosedOutput, printResumeHint } from './conclude.js';
import { resumeCommand } from './resume-command.js';
import { printView } from './show-view.js';

export interface EvolveFlags extends EvolveOptions {
  dryRun?: boolean;
  format?: ResultFormat;
}

export interface CertifyFlags extends CertifyOptions {
  format?: ResultFormat;
}

const GATE_NOT_MET = 4;

function isStuck({ reason }: SweepEnding): boolean {
  return reason === 'quota' || reason === 'blocked' || reason === 'failures';
}

export async function evolve(path: string, flags: EvolveFlags): Promise<void> {
  if (flags.dryRun) {
    return printResult(await planLoop(path, flags, stderrLog), loopPlanDocument, flags.format);
  }
  const resume = resumeCommand();
  const { ending, sweep, scoring, ledger, repository, isRolloutBehind } = await withTerminalHost(
    (host) => runLoop(path, { ...flags, resumeCommand: resume }, host),
  );
  if (isRolloutBehind) process.exitCode = 1;
  const rows = staircaseRows(sweep, scoring);
  if (applyExitCode(ending)) await ignoreClosedOutput(printView(view, rows, flags.format));
  const winner = rows.find((row) => row.winner);
  if (winner && existsSync(bundlePathOf(ledger)) && ending.reason === 'finished') {
    const fetchCommand = [
      'git',
      '-C',
      repository,
      'fetch',
      resolve(bundlePathOf(ledger)),
      winner.candidate,
    ];
    const flag = flags.ledger === undefined ? [] : ['--ledger', flags.ledger];
    printNotice(
      `Nothing has been shipped. To bring that commit into your repository: ${shellQuote(fetchCommand)}`,
    );
    printNotice(
      `To test it on tasks with the tag ${HOLDOUT}: ${shellQuote(['replay', 'certify', path, ...flag])}`,
    );
  }
  const generationsLeft =
    (sweep.loop?.plan.generations ?? 0) - (sweep.loop?.generations.length ?? 0);
  if (ending.reason !== 'finished') {
    printResumeHint(ending, resume);
    if (sweep.loop && isStuck(ending)) recoveryHints(sweep, ledger).forEach(printNotice);
  } else if (generationsLeft > 0) {
    printNotice(
      `Every task is resolved, so ${plural(generationsLeft, 'generation')} could have gained nothing and did not run.`,
    );
  }
}

function certificationDocument(certification: Certification): Block[] {
  const { candidate, commit, baseCommit, resolved, baselineResolved, seeds, trial, comparison } =
    certification;
  const count = (tasks: number) =>
    comparison ? `, resolves ${plural(tasks, 'task')} on all of ${plural(seeds, 'seed')}` : '';
  const items = [
    `${candidate}: commit ${commit}${count(resolved)}`,
    `baseline: commit ${baseCommit}${count(baselineResolved)}`,
    ...(trial > 1
      ? [`This is trial ${trial} on the holdout, so p is multiplied by ${trial}.`]
      : []),
  ];
  return [
    { kind: 'answer', text: certificationSentence(certification) },
    { kind: 'list', items },
  ];
}

export async function certifyCommand(path: string, flags: CertifyFlags): Promise<void> {
  const resume = resumeCommand();
  const { ending, certification, isRolloutBehind } = await withTerminalHost((host) =>
    certifyLoop(path, { ...flags, resumeCommand: resume }, host),
  );
  if (isRolloutBehind) process.exitCode = 1;
  if (applyExitCode(ending) && certification) {
    await ignoreClosedOutput(printResult(certification, certificationDocument, flags.format));
  }
  if (ending.reason !== 'finished') printResumeHint(ending, resume);
  else if (!certification?.certified) process.exitCode = GATE_NOT_MET;
}

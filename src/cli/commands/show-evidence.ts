/** `replay show --diff`, `--checkout` and `--grader-output`. */
import { mkdirSync, readdirSync, realpathSync } from 'node:fs';
import { getBlob } from '../../../ledgers/blobs.js';
import { badInput, fileError } from '../../../ledgers/errors.js';
import { lineRedactor, redactor } from '../../../ledgers/events/redact.js';
import { graderOutputsOf } from '../../../projections/sweep/grader-outputs.js';
import type { Run } from '../../../projections/sweep/sweep.js';
import { printableLines } from '../../ui/text/printable.js';
import { patchOf } from '../../workspace/diff.js';
import { fileChanges } from '../../workspace/evidence.js';
import { LayerCache, type WorkspaceTrees } from '../../workspace/layers.js';
import { describeOmitted } from '../../workspace/size-limit.js';
import { writeTree } from '../../workspace/working-copy.js';
import { print, printNotice, warn } from '../terminal/output.js';

async function withEvidence(
  ledger: string,
  { id, end }: Run,
  work: (workspaces: WorkspaceTrees) => Promise<void>,
): Promise<void> {
  if (!end?.evidence) {
    throw badInput(
      `no workspace was stored with run ${id}`,
      'Only a run that `replay run` saw to its end has one.',
    );
  }
  const layers = new LayerCache(ledger);
  try {
    await layers.open(end.evidence, (workspaces) => {
      const omitted = describeOmitted(workspaces.changes);
      if (omitted !== null) {
        warn(`its changes to ${omitted} were too large or unreadable, and are not stored`);
      }
      return work(workspaces);
    });
  } finally {
    layers.close();
  }
}

export function printDiff(ledger: string, run: Run): Promise<void> {
  const redact = lineRedactor(redactor(process.env));
  return withEvidence(ledger, run, async (workspaces) => {
    for (const change of fileChanges(workspaces)) {
      const patch = patchOf(change)
        .map((line) => `${redact(line)}\n`)
        .join('');
      // The patch is written unaltered to a pipe, so that it can be applied.
      await print(process.stdout.isTTY ? printableLines(patch).join('\n') : patch);
    }
  });
}

export function checkOut(ledger: string, run: Run, folder: string): Promise<void> {
  return withEvidence(ledger, run, async ({ after }) => {
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      // An existing entry might be a link that leads out of the folder.
      if (readdirSync(folder).length > 0) {
        throw badInput(`${folder} is not empty`, 'Name a new folder.');
      }
      await writeTree(after, realpathSync(folder));
    } catch (error) {
      throw fileError(error, `write to ${folder}`);
    }
    printNotice(`Rebuilt the final workspace of run ${run.id} in ${folder}`);
  });
}

export async function printGraderOutputs(ledger: string, run: Run, scoring: string): Promise<void> {
  const outputs = graderOutputsOf(run, scoring);
  if (outputs.length === 0) printNotice(`No output of a grader is stored for run ${run.id}.`);
  for (const { grader, text = '', blob } of outputs) {
    const content = blob === undefined ? text : (await getBlob(ledger, blob)).toString();
    const whole = outputs.length > 1 ? `==> ${grader} <==\n${content}` : content;
    await print(process.stdout.isTTY ? printableLines(whole).join('\n') : whole);
  }
}

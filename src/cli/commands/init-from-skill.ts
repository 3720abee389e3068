/** `replay init --from`, for a skill's evals. */
import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { stringify } from 'yaml';
import { badInput, fileError } from '../../../ledgers/errors.js';
import type { SuiteFlags } from '../../formats/base/suite.js';
import { convertSkillEvals } from '../../formats/skill-evals/convert.js';
import type { SkillEvals } from '../../formats/skill-evals/evals-file.js';
import { findSandboxObstacle } from '../../system/processes/bubblewrap.js';
import { warn } from '../terminal/output.js';

/** Whether a sandbox can start on this machine. If not, the user is told why. */
export function canUseSandbox(): boolean {
  const obstacle = findSandboxObstacle();
  if (obstacle === null) return true;
  warn(
    `agents will run with your rights, since no sandbox can start here: ${obstacle.why}. ${obstacle.hint}`,
  );
  return false;
}

/** Writes the sweep file and the evals' inputs, and returns how many tasks and arms it has. */
export function writeSkillSweep(evals: SkillEvals, flags: SuiteFlags, sweepFile: string) {
  const { sweep, copies, warnings } = convertSkillEvals(evals, flags, sweepFile);
  const existing = copies.find(({ to }) => existsSync(to));
  if (existing) {
    throw badInput(
      `${existing.to} would be overwritten, so nothing was written`,
      'Name another folder.',
    );
  }
  warnings.forEach(warn);
  const text = `# Converted from a skill's evals. docs/guides/your-repository.md#a-skills-evals explains this file.
# Running it spends money, on the runs and on their judge, so try --dry-run first.
${canUseSandbox() ? '' : '# '}sandbox: true # hides your files and the evals' answers from agents
${stringify(sweep, { lineWidth: 100, aliasDuplicateObjects: false })}`;
  try {
    mkdirSync(dirname(sweepFile), { recursive: true });
    for (const { from, to } of copies) {
      cpSync(from, to, { recursive: true, verbatimSymlinks: true });
    }
    writeFileSync(sweepFile, text, { flag: 'wx' });
  } catch (error) {
    throw fileError(error, `write ${sweepFile}`);
  }
  return { taskCount: sweep.tasks.length, armCount: Object.keys(sweep.arms).length };
}

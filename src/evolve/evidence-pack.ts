/**
 * Builds the evidence pack that a generation's proposers get. Nothing in it comes from a private
 * task.
 */
import { getBlob, putBlob } from '../../ledgers/blobs.js';
import { lineRedactor } from '../../ledgers/events/redact.js';
import { unique } from '../../projections/base/collections.js';
import { parentsOf } from '../../projections/evolve/frontier.js';
import type { NewGeneration } from '../../projections/evolve/jobs.js';
import { cellGridOf, tallyOf, type Tally } from '../../projections/evolve/tally.js';
import { rejectionOf, staircaseOf, type StaircaseStep } from '../../projections/evolve/verdicts.js';
import { BASELINE } from '../../projections/sweep/loop-state.js';
import type { Run } from '../../projections/sweep/sweep.js';
import { RunTextCollector } from '../../replay/run-texts.js';
import { safeFileName } from '../formats/base/file-name.js';
import { getRequired } from '../runner/planning/experiment.js';
import { toMarkdown } from '../ui/text/markdown.js';
import { runDetails, runDocument } from '../ui/views/run.js';
import { patchOf } from '../workspace/diff.js';
import { authoredChanges } from '../workspace/evidence.js';
import { fileOf } from '../workspace/item.js';
import { pack } from '../workspace/pack.js';
import { EVIDENCE_FOLDER } from './commit.js';
import { loopOf, type LoopRunner } from './loop-runner.js';
import { PRIVACY } from './privacy.js';

const MAX_FILE_CHARACTERS = 200_000;

interface EvidenceFile {
  path: string;
  note: string;
  text: string;
}

export function truncateWithNote(text: string, maxCharacters: number): string {
  return text.length > maxCharacters
    ? `${text.slice(0, maxCharacters)}\n[cut here, at ${maxCharacters} characters]\n`
    : text;
}

async function renderRun({ context: { ledger, layers } }: LoopRunner, run: Run): Promise<string> {
  const { sweep } = ledger.state;
  const texts = new RunTextCollector(ledger.path, run, sweep);
  for await (const entry of ledger.readEntries(run.id)) await texts.read(entry);
  const shown = runDetails(run, sweep.scoring, { ...texts.finish(), changes: null });
  const { evidence } = run.end ?? {};
  const patch = evidence?.changes
    ? await layers.open(evidence, (workspaces) =>
        authoredChanges(workspaces).flatMap(patchOf).join('\n'),
      )
    : '';
  return `${toMarkdown(runDocument(shown))}${patch && `\n## Its changes\n\n${patch}\n`}`;
}

function resultsTable(tasks: readonly string[], tallies: readonly Tally[]): string {
  const row = (cells: string[]) =>
    `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  const passes = ({ cells }: Tally, task: string) => {
    const taskCells = cells.filter((cell) => cell.task === task);
    return `${taskCells.filter(({ pass }) => pass).length}/${taskCells.length}`;
  };
  const lines = [
    ['task', ...tallies.map(({ arm }) => arm)],
    ['---', ...tallies.map(() => '---')],
    ...tasks.map((task) => [task, ...tallies.map((tally) => passes(tally, task))]),
  ];
  return `Seeds that passed, on the public tasks.\n\n${lines.map(row).join('\n')}\n`;
}

/**
 * A measured candidate's verdict depends on private results, so proposers learn only whether it was
 * kept.
 */
function describeOutcome({ candidate, verdict }: StaircaseStep): string {
  const rejection = candidate && rejectionOf(candidate);
  if (rejection) {
    return `not measured (${rejection.stage}: ${rejection.reason.replace(/\s+/g, ' ').slice(0, 200)})`;
  }
  return verdict === 'accepted' ? 'kept' : 'measured, and not kept';
}

async function* evidenceFiles(
  runner: LoopRunner,
  { parent, frontier }: NewGeneration,
): AsyncGenerator<EvidenceFile> {
  const { ledger } = runner.context;
  const { sweep } = ledger.state;
  const loop = loopOf(runner);
  const staircase = staircaseOf(sweep, sweep.scoring);
  const grid = cellGridOf(loop.plan.public, loop.plan.seeds);
  const tally = (arm: string) => tallyOf(sweep, sweep.scoring, arm, grid);
  const readBlobText = async (blob: string) => (await getBlob(ledger.path, blob)).toString();

  const arms = [BASELINE, ...[...sweep.arms].filter((arm) => loop.candidates.has(arm))];
  yield {
    path: 'results.md',
    note: 'every result so far',
    text: resultsTable(grid.tasks, arms.map(tally)),
  };
  for (const task of grid.tasks) {
    const { prompt } = getRequired(runner.experiment.tasks, task);
    yield {
      path: `tasks/${safeFileName(task)}.md`,
      note: `the prompt of ${task}`,
      text: `${prompt}\n`,
    };
  }
  for (const arm of unique([parent, ...frontier]).filter((each) => sweep.arms.has(each))) {
    for (const { task, seed, run, pass } of tally(arm).cells) {
      // A tainted run's transcript may quote what it read.
      if (!run || run.end?.taints) continue;
      const path = `runs/${arm}/${safeFileName(task)}.${seed}.md`;
      yield {
        path,
        note: `${arm} ${pass ? 'passed' : 'failed'} ${task}`,
        text: await renderRun(runner, run),
      };
    }
  }
  for (const step of staircase.steps) {
    // If a proposer read private files, its diff may quote them.
    if (!step.candidate || rejectionOf(step.candidate)?.stage === PRIVACY) continue;
    const { arm, proposal, generation } = step.candidate;
    const note = `a change to ${generation.parent}; ${describeOutcome(step)}`;
    yield { path: `candidates/${arm}.diff`, note, text: await readBlobText(proposal.blobs.diff) };
  }
  for (const { name, diff } of parentsOf(loop, staircase).filter(({ name }) =>
    frontier.includes(name),
  )) {
    yield {
      path: `parents/${safeFileName(name)}.diff`,
      note: `all that ${name} changes`,
      text: await readBlobText(diff),
    };
  }
}

export async function openGeneration(runner: LoopRunner, opening: NewGeneration): Promise<void> {
  const { ledger } = runner.context;
  const files: EvidenceFile[] = [];
  for await (const file of evidenceFiles(runner, opening)) {
    files.push({ ...file, text: truncateWithNote(file.text, MAX_FILE_CHARACTERS) });
  }
  const index = files.map(({ path, note }) => `- ${EVIDENCE_FOLDER}/${path} — ${note}\n`).join('');
  const items = [
    { path: '.gitignore', text: '*\n' },
    { path: 'index.md', text: `# Evidence for generation ${opening.generation}\n\n${index}` },
    ...files,
  ].map(({ path, text }) => {
    const redacted = text.split('\n').map(lineRedactor(ledger.redact)).join('\n');
    return fileOf(`${EVIDENCE_FOLDER}/${path}`, Buffer.from(redacted));
  });
  const evidence = await putBlob(ledger.path, pack(items));
  await ledger.append({ type: 'generation.opened', run: null, data: { ...opening, evidence } });
}

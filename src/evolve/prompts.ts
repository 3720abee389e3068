/**
 * The prompts for proposers and the analyst. Like the evidence pack, they use only public tasks.
 */
import { getBlob } from '../../ledgers/blobs.js';
import { formatList } from '../../projections/base/format.js';
import { analysisRunKey } from '../../projections/evolve/agenda.js';
import { parentsOf } from '../../projections/evolve/frontier.js';
import { countedRun } from '../../projections/evolve/jobs.js';
import { staircaseOf } from '../../projections/evolve/verdicts.js';
import { armOfSeat, type Generation } from '../../projections/sweep/loop-state.js';
import { EVIDENCE_FOLDER, METADATA_FOLDER } from './commit.js';
import { truncateWithNote } from './evidence-pack.js';
import { loopOf, type LoopRunner } from './loop-runner.js';
import { PREDICATE_FILE } from './predicate.js';

const MAX_DIFF = 60_000;
const MAX_DIAGNOSIS = 20_000;

export const DEFAULT_BRIEFING = `This repository shapes how an agent works on coding tasks. Make one change to it, so that the agent passes more of them.

Begin with the runs that failed, and find a cause that several share. Use any tools and subagents that you have, for about 15 minutes of research, and then make the smallest change that removes the cause. It will be measured on tasks that you are not shown, so a special case for a task that you can see gains nothing.`;

const EVIDENCE_TEXT = `${EVIDENCE_FOLDER}/index.md lists the evidence: public tasks, runs and their results, and the changes that have been tried.`;

const ACTIVATION_RULE = `Write ${PREDICATE_FILE}, which shows from a run's output that your change took effect: {"description": "what the change does", "kind": "grep", "pattern": "a JavaScript regular expression"}. It is tried on each line of the run's stdout and stderr; add "files": ["part of a path"] to search the files that the run changed, under ws/. Or give "kind": "script" and a "script" for bash, which runs in a folder with stdout, stderr and ws/, and exits 0 if it fires. It must fire in some run with your change, and in none without.`;

const MERGE_RULE = `Your change is a merge. Bring into this checkout whatever the Pareto parents below do and it lacks. Where two conflict, keep both behaviours, and add nothing new.`;

function section(heading: string, text: string | null | undefined): string[] {
  return text?.trim() ? [`## ${heading}\n\n${text.trim()}`] : [];
}

function renderRules(runner: LoopRunner, seat: string): string {
  const { evolve, seatOf } = runner.file;
  const { space, costGuard } = loopOf(runner).plan;
  const verify = [evolve.verify?.run ?? []].flat().join(' ');
  return [
    `Change only ${formatList([...space, `${METADATA_FOLDER}/`], Infinity)}. A change to anything else is refused, on either side of a rename. Leave your changes in the working tree.`,
    ...(verify ? [`This must pass afterwards: ${verify}`] : []),
    ...(evolve.activation === false ? [] : [ACTIVATION_RULE]),
    ...(costGuard
      ? [`The agent may cost at most ${costGuard.ratio} times as much as it does now.`]
      : []),
    ...(seatOf.get(armOfSeat(seat))?.merge ? [MERGE_RULE] : []),
  ]
    .map((rule) => `- ${rule}`)
    .join('\n');
}

async function renderParents(
  runner: LoopRunner,
  { frontier, parent }: Generation,
): Promise<string> {
  const { state, path, redact } = runner.context.ledger;
  const allParents = parentsOf(loopOf(runner), staircaseOf(state.sweep, state.sweep.scoring));
  const texts: string[] = [];
  for (const { name, resolved, diff } of allParents.filter(({ name }) => frontier.includes(name))) {
    const heading = `### ${name}${name === parent ? ', which is checked out' : ''}`;
    const patch = truncateWithNote(redact((await getBlob(path, diff)).toString()), MAX_DIFF);
    texts.push(
      `${heading}\n\nPublic tasks that it resolves: ${formatList(resolved, Infinity)}.\n\n${patch}`,
    );
  }
  return texts.join('\n');
}

async function loadDiagnosis(
  { context: { ledger } }: LoopRunner,
  generation: Generation,
): Promise<string> {
  const run = countedRun(ledger.state, analysisRunKey(generation));
  // A tainted run's answer may quote what it read.
  if (!run || run.end?.taints) return '';
  return truncateWithNote((await ledger.readFinish(run.id))?.answer ?? '', MAX_DIAGNOSIS);
}

export async function proposerPrompt(
  runner: LoopRunner,
  generation: Generation,
  seat: string,
): Promise<string> {
  const problems = generation.shots.get(seat)?.at(-1)?.problems ?? [];
  const feedback = problems.map(({ stage, reason }) => `- ${stage}: ${reason}`).join('\n');
  return [
    runner.briefing.trim(),
    ...section('Goal', runner.file.evolve.goal),
    ...section('Rules', renderRules(runner, seat)),
    ...section('Evidence', EVIDENCE_TEXT),
    ...section("An analyst's diagnosis", await loadDiagnosis(runner, generation)),
    ...section('Pareto parents', await renderParents(runner, generation)),
    ...section(
      'Your last shot was refused',
      feedback && `${feedback}\n\nIts changes are still in the working tree. Correct them.`,
    ),
  ].join('\n\n');
}

export function analystPrompt({ file }: LoopRunner): string {
  return [
    'This repository shapes how an agent works on coding tasks. Read its runs, and answer with a short diagnosis of why they fail: the causes that several share, the evidence for each, and where in the repository it lies. Others will act on your answer. Change nothing.',
    ...section('Goal', file.evolve.goal),
    ...section('Evidence', EVIDENCE_TEXT),
  ].join('\n\n');
}

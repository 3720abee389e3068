/** Walks the history, newest first, until it has enough checked tasks. */
import { partition } from 'es-toolkit';
import { formatInteger, plural } from '../../projections/base/format.js';
import { shorten } from '../graders/grader.js';
import type { RunnerContext } from '../runner/context/context.js';
import {
  isFaultOfCommands,
  loadCandidate,
  REASONS,
  type Candidate,
  type Reason,
} from './candidate.js';
import type { Checker, Outcome } from './checker.js';
import type { GivenCommands } from './commands.js';
import type { Commit } from './history.js';
import type { Repository } from './repository.js';
import { writeHiddenFiles, writeSetupFiles, type Layout, type TaskParts } from './task.js';

/** Old commits often need tools that the machine no longer has, and then so do all before them. */
const MAX_BROKEN_IN_A_ROW = 20;
const MAX_DETAIL_LENGTH = 600;

export interface KeptTask
  extends TaskParts, Pick<Candidate, 'newNames' | 'needsPrompt' | 'quotesFix'> {
  outcome: Outcome;
  /** With --write-prompts, where the prompt comes from. */
  promptNote?: string;
}

export interface Dropped {
  commit: Commit;
  reason: Reason;
  /** What the check said, if there was one. */
  detail?: string;
}

export interface Selection {
  tasks: KeptTask[];
  dropped: Dropped[];
  /** Why the older commits were not looked at, if there are any. */
  stoppedBy: 'limit' | 'failures' | null;
}

export interface Search {
  context: RunnerContext;
  checker: Checker;
  repository: Repository;
  layout: Layout;
  commits: readonly Commit[];
  given: GivenCommands;
  limit: number;
  /** Whether an agent will write the prompts, so that a change needs no good message. */
  writesPrompts?: boolean;
}

export const subjectOf = ({ sha, message }: Commit) =>
  `${sha.slice(0, 7)} ${shorten(message.trim().split('\n')[0] ?? '', 100)}`;

/** Three repeats can miss a flaky test, so what the checks of the other tasks saw counts too. */
function withSharedFlakes(tasks: readonly KeptTask[], checked: readonly Outcome[]): KeptTask[] {
  return tasks.map((task) => {
    const { failToPass, passToPass, flaky } = task.outcome;
    const seen = new Set(checked.flatMap((each) => (each === task.outcome ? [] : each.flaky)));
    return {
      ...task,
      flaky: [...failToPass, ...passToPass, ...flaky].filter((name) => seen.has(name)),
    };
  });
}

export const fixedTests = ({ outcome, flaky = [] }: KeptTask) =>
  outcome.failToPass.filter((name) => !flaky.includes(name));

/** The selection with `tasks` as its tasks, less those for which no agent wrote the prompt they need. */
export function withPrompts(selection: Selection, tasks: readonly KeptTask[]): Selection {
  const [vague, described] = partition(tasks, ({ needsPrompt }) => needsPrompt);
  const dropped = vague.map(({ change, promptNote }) => ({
    commit: change,
    reason: 'vague' as const,
    detail: promptNote,
  }));
  return { ...selection, tasks: described, dropped: [...selection.dropped, ...dropped] };
}

export async function selectTasks(search: Search): Promise<Selection> {
  const { context, checker, repository, layout, commits, given, limit } = search;
  const [tasks, dropped, outcomes]: [KeptTask[], Dropped[], Outcome[]] = [[], [], []];
  const soundTasks = () =>
    withSharedFlakes(tasks, outcomes).filter((task) => fixedTests(task).length > 0);
  let stoppedBy: Selection['stoppedBy'] = null;
  let [keptCount, brokenInARow] = [0, 0];

  for (const [index, commit] of commits.entries()) {
    context.supervisor.throwIfHalted();
    stoppedBy =
      keptCount >= limit ? 'limit' : brokenInARow >= MAX_BROKEN_IN_A_ROW ? 'failures' : null;
    if (stoppedBy) break;
    const candidate = await loadCandidate(repository, commit, given, search.writesPrompts);
    if (typeof candidate === 'string') {
      dropped.push({ commit, reason: candidate });
      continue;
    }
    const earlier = checker.recall(candidate);
    const totals = `${formatInteger(index + 1)}/${plural(commits.length, 'change')}, ${keptCount} kept`;
    context.log.notice(
      `[${totals}] ${earlier ? 'checked earlier' : 'checking'}: ${subjectOf(commit)}`,
    );
    const hidden = await writeHiddenFiles(layout, candidate.id, candidate.change, candidate.after);
    const outcome = earlier ?? (await checker.check(candidate, hidden));
    outcomes.push(outcome);
    const commands = candidate.commands[outcome.commands];
    if (outcome.dropped) {
      const detail = shorten(outcome.reason, MAX_DETAIL_LENGTH);
      dropped.push({ commit, reason: outcome.dropped, detail });
      context.log.notice(`  dropped, as a change ${REASONS[outcome.dropped]}`);
    } else if (commands) {
      writeSetupFiles(layout, commands);
      const { id, prompt, change, newNames, needsPrompt, quotesFix } = candidate;
      tasks.push({
        id,
        prompt,
        change,
        newNames,
        needsPrompt,
        quotesFix,
        commands,
        hidden,
        outcome,
      });
      context.log.notice(
        `  kept: ${plural(outcome.failToPass.length, 'test goes', 'tests go')} from failing to passing`,
      );
    }
    keptCount = soundTasks().length;
    brokenInARow = isFaultOfCommands(outcome.dropped) ? brokenInARow + 1 : 0;
  }

  const sound = soundTasks();
  const flaky = tasks.filter(({ id }) => !sound.some((task) => task.id === id));
  dropped.push(...flaky.map(({ change }) => ({ commit: change, reason: 'flaky' as const })));
  return { tasks: sound, dropped, stoppedBy };
}

/** Formats the improvement loop's events as progress lines. */
import { isType, type Entry } from '../../../ledgers/events/events.js';
import { formatList } from '../../../projections/base/format.js';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import type { Problem } from '../../../projections/sweep/loop-state.js';
import { cellName } from '../../../projections/sweep/sweep.js';
import { plainProblem } from './candidate-words.js';

const MAX_REASON = 200;

const describeProblem = (problem: Problem) => plainProblem(problem).slice(0, MAX_REASON);

export function loopProgressLine({ sweep }: SchedulerState, entry: Entry): string | null {
  if (isType(entry, 'generation.opened')) {
    const { generation, parent, seats } = entry.data;
    return `generation ${generation}: ${formatList(seats)} will propose a change to ${parent}`;
  }
  if (isType(entry, 'shot.checked')) {
    const { seat, problems, proposal, isLast } = entry.data;
    const [problem] = problems;
    if (!problem) return `seat ${seat}: proposes ${proposal?.commit.slice(0, 12) ?? ''}`;
    return `seat ${seat}: refused${isLast ? '' : ', and tries again'} (${describeProblem(problem)})`;
  }
  if (isType(entry, 'candidate.screened')) {
    const { arm, killed } = entry.data;
    return `${arm}: ${killed ? `will not be measured (${describeProblem(killed)})` : 'passed the quick checks, and will be measured'}`;
  }
  const run = isType(entry, 'cell.abandoned') ? sweep.runs.get(entry.run ?? '') : undefined;
  return run
    ? `${cellName(run.start)}: given up, since it keeps failing where its parent works`
    : null;
}

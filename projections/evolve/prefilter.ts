/** The checks that a candidate must pass before it is measured, cheapest first. */
import { compareText, unique } from '../base/collections.js';
import { formatList } from '../base/format.js';
import type { SchedulerState } from '../schedule/scheduler-state.js';
import { sum } from '../statistics/summary.js';
import {
  BASELINE,
  candidatesOf,
  isMeasured,
  SMOKE,
  type Candidate,
  type Generation,
  type Loop,
  type Problem,
} from '../sweep/loop-state.js';
import { hitLimit, reasonUnscored } from '../sweep/sweep.js';
import { countedRun, nextJobForCandidate, type LoopJob } from './jobs.js';
import { cellGridOf, costNameFor, tallyOf, type Tally } from './tally.js';

const hitAnyLimit = ({ cells }: Pick<Tally, 'cells'>) =>
  cells.some(({ run }) => hitLimit(run?.end?.status));

/**
 * Unless the plan names a task, picks the public task that costs the parent least. Prefers tasks
 * where the parent itself meets the smoke test's conditions.
 */
export function chooseSmokeTask({ plan }: Loop, parent: Tally): Generation['smoke'] {
  const { task: configuredTask, mustPass } = plan.smoke;
  const costName = costNameFor(null, parent);
  const [best] = plan.public
    .map((task) => {
      const cells = parent.cells.filter((cell) => cell.task === task);
      const isUnfair = mustPass ? !parent.resolved.includes(task) : hitAnyLimit({ cells });
      return { task, isUnfair, cost: sum(cells.map((cell) => cell[costName] ?? Number.MAX_VALUE)) };
    })
    .sort(
      (a, b) =>
        Number(a.isUnfair) - Number(b.isUnfair) || a.cost - b.cost || compareText(a.task, b.task),
    );
  if (configuredTask !== undefined) return { task: configuredTask, mustPass };
  return { task: best?.task ?? '', mustPass: mustPass && !best?.isUnfair };
}

function checkDuplicate(loop: Loop, candidate: Candidate): Problem | null {
  const all = candidatesOf(loop);
  const earlier = all
    .slice(0, all.indexOf(candidate))
    .filter((each) =>
      each.generation === candidate.generation ? each.shot.problems.length === 0 : isMeasured(each),
    )
    .find(({ proposal }) => proposal.key === candidate.proposal.key);
  return earlier ? { stage: 'duplicate', reason: `it is the same change as ${earlier.arm}` } : null;
}

function checkPredicateOnControls(candidate: Candidate): LoopJob | Problem | null {
  const { proposal, control, generation } = candidate;
  if (!proposal.predicate || control?.fired === false) return null;
  if (!control) return { do: 'activate', candidate, on: unique([BASELINE, generation.parent]) };
  // The predicate was also tested on private runs, so the reason must not name a run.
  const reason = control.fired
    ? `it also fires without the change, in the runs of ${formatList(control.on).replace(' and ', ' or ')}`
    : 'it took too long to try';
  return { stage: 'activation-predicate', reason };
}

function checkSmokeRun(
  state: SchedulerState,
  { arm, generation }: Candidate,
  loop: Loop,
): LoopJob | Problem | null {
  const { task, mustPass } = generation.smoke;
  const runKey = { phase: SMOKE, task, arm, seed: 0 };
  const next = nextJobForCandidate(state, runKey, 'search.prefilter');
  if (next) return next;
  const run = countedRun(state, runKey);
  const { end, abandoned, verdicts } = run ?? {};
  const { sweep } = state;
  const parent = tallyOf(
    sweep,
    sweep.scoring,
    generation.parent,
    cellGridOf([task], loop.plan.seeds),
  );
  const isSlower = hitLimit(end?.status) && (mustPass === true || !hitAnyLimit(parent));
  const hasFailed = mustPass && [...(verdicts?.values() ?? [])].some(({ pass }) => !pass);
  const taint =
    run && end?.taints ? `its run was ${reasonUnscored(run, sweep.scoring) ?? ''}` : null;
  const why = taint ?? abandoned ?? (isSlower ? end?.reason : hasFailed ? 'it did not pass' : null);
  return why ? { stage: 'smoke', reason: `on ${task}, ${why}` } : null;
}

/**
 * Returns null once the candidate has been screened, or if the checks of its last shot rejected it.
 */
export function nextInPrefilter(
  state: SchedulerState,
  loop: Loop,
  candidate: Candidate,
): LoopJob | null {
  if (candidate.screened || candidate.shot.problems.length > 0) return null;
  const jobOrProblem =
    checkDuplicate(loop, candidate) ??
    checkPredicateOnControls(candidate) ??
    checkSmokeRun(state, candidate, loop);
  if (jobOrProblem && 'do' in jobOrProblem) return jobOrProblem;
  const data = { arm: candidate.arm, killed: jobOrProblem ?? undefined };
  return { do: 'record', event: { type: 'candidate.screened', run: null, data } };
}

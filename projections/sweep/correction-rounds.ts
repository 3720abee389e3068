/** Correction rounds: a failed run is followed by another run, which is told what was wrong. */
import type { EventData } from '../../ledgers/events/events.js';
import { hitLimit, scoreOf, verdictOf, type Cell, type Run } from './sweep.js';

type Verdict = EventData<'verdict'>;

const MAX_CHECKS = 20;

/** The chain of runs that `run` corrects, oldest first, followed by `run` itself. */
export function roundsOf(run: Run): Run[] {
  return run.follows ? [...roundsOf(run.follows), run] : [run];
}

/**
 * A cell's verdict, given its last run. The first round that passes under this scoring wins,
 * because the rounds would have ended there. If a correction round hits a limit, the verdict that
 * it was correcting stands.
 */
export function cellVerdictOf(run: Run | null, scoring: string): Verdict | null {
  const ownVerdict = verdictOf(run, scoring);
  if (run?.givenVerdict) return ownVerdict;
  const earlier = run?.follows ? cellVerdictOf(run.follows, scoring) : null;
  return earlier?.pass || (!ownVerdict && hitLimit(run?.end?.status)) ? earlier : ownVerdict;
}

/** Returns `again` if another round follows this verdict, and otherwise the reason for stopping. */
export function nextRoundDecision(
  run: Run,
  verdict: Verdict,
  depth: number,
): 'passed' | 'depth' | 'no-progress' | 'again' {
  const previousVerdict = run.follows?.correction;
  if (verdict.pass) return 'passed';
  if (roundsOf(run).length > depth) return 'depth';
  return previousVerdict && scoreOf(verdict) <= scoreOf(previousVerdict) ? 'no-progress' : 'again';
}

/**
 * The run that the cell's next run should correct. A round that was refused or crashed is repeated,
 * and corrects the same run.
 */
export function runToCorrect({ run }: Cell): Run | undefined {
  return run?.correction ? run : run?.follows;
}

/** The feedback that a correction round is given about the previous verdict. */
export function critiqueOf(
  verdict: Verdict,
  { reset, critique }: { reset?: boolean; critique?: string },
): string {
  const failed = (verdict.checks ?? []).filter(({ pass }) => !pass).slice(0, MAX_CHECKS);
  const lines = failed.map(({ name, reason }) => `- ${name}${reason ? `: ${reason}` : ''}`);
  return [
    `An earlier attempt at this task did not pass. It scored ${Math.floor(scoreOf(verdict) * 100 + 1e-9) / 100} out of 1.`,
    ...(critique === 'score' ? [] : ['These checks failed:', ...lines]),
    reset
      ? 'Its changes have been undone. Try again.'
      : 'Its changes are still in the workspace. Correct them.',
  ].join('\n');
}

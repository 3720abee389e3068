/** Chooses the two runs of a task that the page shows side by side. */
import type { RunRow } from '../runs.js';

type Run = Pick<RunRow, 'run' | 'arm' | 'seed' | 'pass' | 'counts'>;

/** The first of the runs that rank highest. An earlier preference outweighs all later ones. */
function preferred<Each extends Run>(
  runs: readonly Each[],
  ...preferences: ((run: Each) => boolean)[]
): Each | undefined {
  return preferences.reduce(
    (kept, prefers) => (kept.some(prefers) ? kept.filter(prefers) : kept),
    runs.toSorted((a, b) => a.seed - b.seed),
  )[0];
}

/**
 * The run that was asked for. With only an arm, it is one whose verdict differs from the compared
 * arm's on the same seed, or else a failure, since those are the most useful to read.
 */
export function chooseRun<Each extends Run>(
  runs: readonly Each[],
  wanted: { run?: string; arm?: string; seed?: number },
  comparedArm: string | undefined,
): Each | undefined {
  const differs = ({ seed, pass }: Each) =>
    pass !== null &&
    runs.some(
      (other) =>
        other.counts && other.arm === comparedArm && other.seed === seed && other.pass === !pass,
    );
  return (
    runs.find(({ run }) => run === wanted.run) ??
    preferred(
      runs.filter(({ arm, seed }) => arm === wanted.arm && seed === (wanted.seed ?? seed)),
      ({ counts }) => counts,
      differs,
      ({ pass }) => pass === false,
    )
  );
}

/**
 * The run to show beside `shown`. A run that did not pass gets one that did: of the compared arm if
 * possible, else of its own arm, else of any. A run that passed gets one of the compared arm,
 * failed if possible.
 */
export function chooseRunBeside<Each extends Run>(
  runs: readonly Each[],
  shown: Pick<Run, 'arm'> & Partial<Run>,
  comparedArm: string | undefined,
): Each | undefined {
  return preferred(
    runs.filter(({ run, counts }) => counts && run !== shown.run),
    ({ pass }) => shown.pass === true || pass === true,
    ({ arm }) => arm === comparedArm,
    ({ arm }) => arm === shown.arm,
    ({ pass }) => pass === false,
    ({ seed }) => seed === shown.seed,
  );
}

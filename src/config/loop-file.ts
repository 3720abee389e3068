/**
 * Reads a loop file as two sweep files for the runner: one for the candidates, and one for the
 * seats.
 */
import { dirname, resolve } from 'node:path';
import { badInput } from '../../ledgers/errors.js';
import { ANALYST, armOfSeat, BASELINE, HOLDOUT } from '../../projections/sweep/loop-state.js';
import { CANDIDATE } from './local-files.js';
import { loopSchema, type EvolveSettings, type WrittenSeat } from './loop-schema.js';
import type { At, SweepFile } from './read.js';
import type { ArmConfig } from './schema.js';
import { tasksOf, type Task } from './tasks.js';
import { parseWithSchema, problemAt, readYaml, type ParsedYaml } from './yaml.js';

const DOCS_HINT =
  'docs/guides/evolving.md lists the keys, and `replay init --evolve` writes an example.';

export interface LoopFile {
  /**
   * The candidates' sweep. Its only arm is the baseline, and each candidate is a copy of that arm.
   */
  sweep: SweepFile;
  /** The seats' sweep. Its arms are the seats and the analyst. */
  seats: SweepFile;
  evolve: EvolveSettings;
  /** Each seat's settings, by arm name. */
  seatOf: Map<string, WrittenSeat>;
  tasks: Task[];
  holdout: Task[];
}

/** Expands `NAME` and `PREFIX*` patterns into variable names, using this process's environment. */
function matchingVariables(patterns: readonly string[] = []): string[] {
  return patterns.flatMap((pattern) =>
    pattern.endsWith('*')
      ? Object.keys(process.env)
          .filter((name) => name.startsWith(pattern.slice(0, -1)))
          .sort()
      : pattern,
  );
}

function seatToArm({
  strip,
  timeout,
  usdPerShot,
  merge,
  evaluations,
  ...arm
}: WrittenSeat): ArmConfig {
  const unset = matchingVariables(strip).map((name) => [name, null] as const);
  return { ...arm, env: new Map([...unset, ...(arm.env ?? [])]) };
}

function mentionsCandidate(value: unknown): boolean {
  if (typeof value === 'string') return value.includes(CANDIDATE);
  if (value instanceof Map) return [...value.values()].some(mentionsCandidate);
  return (
    typeof value === 'object' && value !== null && Object.values(value).some(mentionsCandidate)
  );
}

function requireValidLoop({ sweep: { problem, config }, evolve, seatOf, tasks }: LoopFile): void {
  const { agent, args, env, budget = {} } = config;
  if (!mentionsCandidate([agent, args, env, evolve.candidate])) {
    throw problem(
      ['evolve', 'candidate'],
      `needs to use ${CANDIDATE}, or every candidate would run the same`,
      `It stands for the folder of a candidate's commit, as in instructions: ['${CANDIDATE}/rules.md'].`,
    );
  }
  if (evolve.space.some((pattern) => pattern.split('/').includes('..'))) {
    throw problem(['evolve', 'space'], 'holds .., and each pattern starts at the top of the repo');
  }
  if (evolve.seats.has(ANALYST)) {
    throw problem(['evolve', 'seats', ANALYST], 'is the name of the analyst');
  }
  if ([...evolve.seats.values()].every(({ merge }) => merge)) {
    throw problem(['evolve', 'seats'], 'needs a seat that does not merge');
  }
  if (budget.usd !== undefined && budget.usdPerRun === undefined) {
    throw problem(['budget'], 'needs usdPerRun beside usd, since a loop reserves before it spends');
  }
  for (const [arm, { agent, usdPerShot = 0, evaluations }] of seatOf) {
    const at = seatKeyPath(arm);
    if (!agent?.kind) throw problem([...at, 'agent'], 'needs a kind', 'A seat inherits no agent.');
    if (agent.kind !== 'command' && !agent.model) {
      throw problem(
        [...at, 'agent'],
        'needs a model',
        "An agent's default changes without notice.",
      );
    }
    if (evaluations && (agent.kind !== 'command' || (agent.stream ?? 'text') !== 'text')) {
      throw problem([...at, 'evaluations'], 'is only for a command whose stream is text');
    }
    if (usdPerShot > (budget.usd ?? Infinity)) {
      throw problem([...at, 'usdPerShot'], 'is more than budget.usd, so no shot could start');
    }
  }
  if (tasks.length < 2) {
    throw problem(
      ['tasks'],
      `needs two or more without the tag ${HOLDOUT}, so that one can be private`,
    );
  }
  if ((evolve.public ?? 0) >= tasks.length) {
    throw problem(
      ['evolve', 'public'],
      `needs to be below ${tasks.length}, so that a task is private`,
    );
  }
}

function requireValidTasks({ sweep, tasks, holdout }: LoopFile): void {
  for (const task of [...tasks, ...holdout]) {
    if (task.graders.length === 0) throw sweep.problem(task.at('graders'), 'is missing');
    const reservedTag = task.tags.find((tag) => tag === 'public' || tag === 'private');
    if (reservedTag) {
      throw sweep.problem(task.at('tags'), `holds ${reservedTag}, which the loop's own draw gives`);
    }
  }
}

function seatKeyPath(arm: string): At {
  return arm === armOfSeat(ANALYST)
    ? ['evolve', ANALYST]
    : ['evolve', 'seats', arm.slice(armOfSeat('').length)];
}

export function parseLoopFile(path: string, yaml: ParsedYaml): LoopFile {
  const { evolve, ...common } = parseWithSchema(yaml, loopSchema, DOCS_HINT);
  const fileWith = (config: SweepFile['config'], keyPathOf: (arm: string) => At): SweepFile => ({
    path,
    folder: dirname(resolve(path)),
    config,
    repo: evolve.repo,
    problem: ([top = '', arm, ...rest], what, hint) =>
      problemAt(
        yaml,
        top === 'arms'
          ? [...keyPathOf(String(arm)), ...rest]
          : [top, ...(arm === undefined ? [] : [arm]), ...rest],
        what,
        hint,
      ),
  });
  const seatOf = new Map([...evolve.seats].map(([name, seat]) => [armOfSeat(name), seat]));
  if (evolve.analyst) seatOf.set(armOfSeat(ANALYST), evolve.analyst);
  // A seat inherits the sweep's sandbox and home, and no other setting of the agent that it is to
  // improve.
  const { agent, args, env, connection, auth, ...confinement } = common;
  const seats = new Map([...seatOf].map(([arm, seat]) => [arm, seatToArm(seat)]));
  const arms = new Map([[BASELINE, evolve.candidate ?? {}]]);
  const sweep = fileWith({ ...common, arms }, () => ['evolve', 'candidate']);
  const all = tasksOf(sweep);
  const file = {
    sweep,
    seats: fileWith({ ...confinement, arms: seats }, seatKeyPath),
    evolve,
    seatOf,
    tasks: all.filter(({ tags }) => !tags.includes(HOLDOUT)),
    holdout: all.filter(({ tags }) => tags.includes(HOLDOUT)),
  };
  requireValidLoop(file);
  requireValidTasks(file);
  return file;
}

export async function readLoopFile(path: string): Promise<LoopFile> {
  const yaml = await readYaml(path);
  if (yaml.value.has('arms')) {
    throw badInput(
      `${path} has arms, as a sweep does, and a loop makes its own`,
      `Use \`replay run\` for a sweep. ${DOCS_HINT}`,
    );
  }
  return parseLoopFile(path, yaml);
}

/**
 * Tries a task's graders with its solution and without it, several times each. The solution must
 * pass, doing nothing must fail, and the repeats must agree.
 */
import type { CheckedTests } from '../../../ledgers/events/fields.js';
import { unique } from '../../../projections/base/collections.js';
import { formatList, plural } from '../../../projections/base/format.js';
import type { GraderOfKind } from '../../config/graders.js';
import { digestOf } from '../../config/local-files.js';
import type { Settings } from '../../config/settings.js';
import type { LoadedSolution } from '../../graders/solution.js';
import type { Task } from '../../config/tasks.js';
import { classifyTests, expectedOf, testsOfSolution } from '../../graders/expected-tests.js';
import {
  NoVerdictError,
  shorten,
  type Finding,
  type GradingSubject,
  type TestRun,
} from '../../graders/grader.js';
import {
  verdictFrom,
  withPassAt,
  type GraderFinding,
  type Grading,
} from '../../graders/grading.js';
import { graderKindOf } from '../../graders/index.js';
import { hiddenLayer, pathsPutBack } from '../../graders/program.js';
import { judgeTests, withDefaults } from '../../graders/tests.js';
import { textOf } from '../../graders/trees.js';
import { authoredChanges } from '../../workspace/evidence.js';
import { itemContains } from '../../workspace/item.js';
import type { Evidence } from '../../workspace/layers.js';
import type { JobContext } from '../context/context.js';
import { expectedTestsKey, runGrader } from './grade.js';
import { SolutionFailed, storeSolution } from './solution-layer.js';
import { graderTools } from './subject.js';

export interface TaskCheck {
  /**
   * The false premises. `grader` is the grader's index, and is absent if the premise concerns all
   * the graders together.
   */
  premises: { grader?: number; what: string }[];
  warnings: string[];
  /** For each `tests` grader of a task with a solution, how each test did. */
  tests?: CheckedTests[];
  /** In a task without a solution, why the untouched workspace got no verdict. */
  noVerdict?: string | null;
}

type GradedTask = Task & { grading: Grading };

const SIDES = { solved: 'its solution', untouched: 'the untouched workspace' };
type Side = keyof typeof SIDES;

/** Ends a check, since what follows would only repeat the same problem. */
class FalsePremise extends Error {
  constructor(
    what: string,
    readonly grader?: number,
  ) {
    super(what);
  }
}

export const DOING_NOTHING_PASSES = 'an agent that does nothing passes';
const MAX_REASON_LENGTH = 600;

/**
 * Whether doing nothing may pass these graders. That holds for a trigger test, whose only question
 * may be that a skill is not called.
 */
export function mayPassUntouched(graders: Grading['graders']): boolean {
  return (
    graders.some(({ config }) => config.premises === false) ||
    graders.every(({ config }) => config.kind === 'used')
  );
}

/** A run that no agent made: it has this answer and workspace, and no tool calls. */
export function madeUpSubject(
  context: JobContext,
  task: Task,
  loadEvidence: () => Promise<Evidence>,
  answer = '',
): GradingSubject {
  return {
    ...graderTools(context, { task, arm: '', seed: 0 }, null),
    prompt: () => Promise.resolve(task.prompt),
    answer: () => context.ledger.redact(answer),
    transcript: () => Promise.resolve([]),
    files: async (read) => context.layers.open(await loadEvidence(), read),
  };
}

function firstFailure({ checks = [] }: { checks?: Finding['checks'] }): string {
  const { name, reason } = checks.find(({ pass }) => !pass) ?? {};
  return [name, shorten(reason ?? '', MAX_REASON_LENGTH)].filter(Boolean).join(': ');
}

function requirePass(solved: readonly GraderFinding[]): void {
  const verdict = solved.length > 0 ? verdictFrom(solved) : null;
  if (verdict?.pass === false) {
    throw new FalsePremise(`its solution fails: ${firstFailure(verdict)}`);
  }
}

class SolutionCheck {
  readonly result: TaskCheck & { tests: CheckedTests[] } = {
    premises: [],
    warnings: [],
    tests: [],
  };
  /** The graders that have cost money. Each of them is called once for each side. */
  private readonly judges = new Set<number>();

  constructor(
    private readonly context: JobContext,
    private readonly task: GradedTask,
    private readonly start: Evidence,
    private readonly repeats: number,
    private readonly subjects: Record<Side, GradingSubject>,
  ) {}

  private async repeat(index: number, side: Side): Promise<[Finding, ...Finding[]]> {
    const grader = this.task.grading.graders[index];
    if (!grader) throw new Error(`there is no grader ${index}`);
    const { charge } = this.subjects[side];
    const subject: GradingSubject = {
      ...this.subjects[side],
      charge: async (reserveUsd) => {
        if (reserveUsd !== undefined) this.judges.add(index);
        const settle = await charge(reserveUsd);
        return (receipt) => {
          this.judges.add(index);
          return settle(receipt);
        };
      },
    };
    try {
      const first = await runGrader(this.context, grader, subject);
      const findings: [Finding] = [withPassAt(grader.config, first)];
      const isRepeated = 'content' in graderKindOf(grader.config) && !this.judges.has(index);
      while (isRepeated && findings.length < this.repeats) {
        findings.push(await runGrader(this.context, grader, subject));
      }
      return findings;
    } catch (error) {
      if (!(error instanceof NoVerdictError)) throw error;
      throw new FalsePremise(`${SIDES[side]} gets no verdict from ${error.message}`, index);
    }
  }

  /** Returns the finding that all the repeats agree on. */
  private async gradeSteadily(index: number, side: Side): Promise<Finding> {
    const findings = await this.repeat(index, side);
    const passes = findings.filter(({ pass }) => pass).length;
    if (passes % findings.length === 0) return findings[0];
    throw new FalsePremise(
      `the grader is flaky: it passed ${SIDES[side]} in ${passes} of ${findings.length} tries. A tests grader can set flaky tests aside`,
      index,
    );
  }

  /** Leaves out the tests that exist only in the solution's files. */
  private async withoutOwnTests(
    config: GraderOfKind<'tests'>,
    before: TestRun[],
    after: TestRun[],
  ): Promise<TestRun[]> {
    const namesIn = (runs: TestRun[]) =>
      new Set(runs.flatMap(({ results }) => results ?? []).map(({ name }) => name));
    const known = namesIn(before);
    const added = [...namesIn(after)].filter((name) => !known.has(name));
    if (added.length === 0) return after;
    const hidden = await hiddenLayer(config, this.subjects.solved);
    const own = await this.subjects.solved.files((trees) => {
      const given = [...hidden, ...trees.before.values()].filter(
        ({ path }) => !/(^|\/)(\.git|node_modules|site-packages)\//.test(path),
      );
      return testsOfSolution(
        added,
        authoredChanges(trees).flatMap((change) => textOf(change.after) ?? []),
        (text) => given.some((item) => itemContains(item, text)),
      );
    });
    if (own.length === 0) return after;
    this.result.warnings.push(
      `${plural(own.length, 'test exists', 'tests exist')} only in its solution, so no run needs to pass ${formatList(own, 10)}; to require that, move the tests to a file under hidden`,
    );
    return after.map((run) => ({
      ...run,
      results: run.results?.filter(({ name }) => !own.includes(name)) ?? null,
    }));
  }

  /** Records how each test did, and returns whether the untouched workspace fails. */
  private async checkTests(
    index: number,
    config: GraderOfKind<'tests'>,
    digest: string,
  ): Promise<boolean> {
    const testRuns = async (side: Side) =>
      (await this.repeat(index, side)).flatMap(({ testRun }) => testRun ?? []);
    const after = await testRuns('solved');
    const broken = after.find(
      ({ failedOtherwise, results }) =>
        failedOtherwise || !results?.some(({ status }) => status === 'passed'),
    );
    if (broken) {
      const when = after.some((run) => judgeTests(run).pass) ? 'in some repeats' : 'the tests';
      throw new FalsePremise(
        `its solution fails ${when}: ${firstFailure(judgeTests(broken))}`,
        index,
      );
    }
    const before = await testRuns('untouched');

    const [key, start] = [expectedTestsKey(this.task, digest), digestOf(this.start)];
    // Verdicts may already rest on an earlier check of the same grader, so its tests stand.
    const recorded = this.context.ledger.state.expectedTests.get(key);
    const sets =
      recorded?.start === start
        ? recorded
        : classifyTests(before, await this.withoutOwnTests(config, before, after));
    const { failToPass, passToPass, failing } = sets;
    const flaky = unique([...sets.flaky, ...(config.flaky ?? [])]);
    this.result.tests.push({ key, start, failToPass, passToPass, flaky, failing });
    for (const [names, what] of [
      [flaky, 'flaky, and set aside'],
      [failing, 'failing with the solution, and set aside'],
    ] as const) {
      if (names.length === 0) continue;
      this.result.warnings.push(
        `${plural(names.length, 'test is', 'tests are')} ${what}: ${formatList(names, 10)}`,
      );
    }
    const expected = expectedOf(sets);
    if (expected.length === 0) {
      const why = flaky.length > 0 ? 'is flaky' : 'comes with the solution';
      throw new FalsePremise(`every test that its solution passes ${why}`, index);
    }
    return before.every((run) => !judgeTests(run, expected).pass);
  }

  async run(checksPremises: boolean): Promise<void> {
    const { graders } = this.task.grading;
    const solved: GraderFinding[] = [];
    let failsUntouched = false;
    for (const [index, { config, digest }] of graders.entries()) {
      if (config.kind === 'tests') {
        const { solved: subject } = this.subjects;
        // `restore` undoes a solution's own tests too, so they are named as well.
        const paths = await pathsPutBack(
          { ...withDefaults(config, subject), restore: [] },
          subject,
        );
        if (paths.length > 0) {
          this.result.warnings.push(
            `its solution changes ${formatList(paths, 5)}, which the tests grader puts back, so no run is tested with those changes; list that under hidden, or set restoreConfig: false if it is the work itself`,
          );
        }
        failsUntouched = (await this.checkTests(index, config, digest)) || failsUntouched;
      } else if (
        checksPremises &&
        config.premises !== false &&
        !['used', 'judge'].includes(config.kind)
      ) {
        // A solution makes no tool calls, so a used grader has nothing to say about it.
        solved.push({ ...(await this.gradeSteadily(index, 'solved')), config });
      }
    }
    if (!checksPremises) return;
    requirePass(solved);

    // One failure decides the result, so a judge goes last and may not be needed.
    const others = [...graders.entries()]
      .filter(([, { config }]) => config.kind !== 'tests' && config.premises !== false)
      .map(([index]) => index)
      .sort((a, b) => Number(this.judges.has(a)) - Number(this.judges.has(b)));
    for (const index of others) {
      if (failsUntouched && this.judges.has(index)) break;
      failsUntouched = !(await this.gradeSteadily(index, 'untouched')).pass || failsUntouched;
    }
    // A built-in judge is asked after all else, so that no failure or kill can waste its answer.
    for (const [index, { config }] of graders.entries()) {
      if (config.kind !== 'judge' || config.premises === false) continue;
      solved.push({ ...(await this.gradeSteadily(index, 'solved')), config });
      requirePass(solved);
    }
    if (failsUntouched || mayPassUntouched(graders)) return;
    const failing = this.result.tests.flatMap(({ failing }) => failing);
    const flaky = this.result.tests.flatMap(({ flaky }) => flaky);
    throw new FalsePremise(
      failing.length > 0
        ? `its solution fails ${formatList(failing, 5)}, and makes no failing test pass`
        : `${DOING_NOTHING_PASSES}${flaky.length > 0 ? `, once the flaky tests are set aside: ${formatList(flaky, 5)}` : ''}`,
    );
  }
}

/**
 * `start` is the task's starting workspace. Without `checksPremises`, this only finds the tests that
 * a run must pass, and reports only what prevents that.
 */
export async function checkSolution(
  context: JobContext,
  task: GradedTask,
  solution: LoadedSolution,
  start: Evidence,
  { grading, evidence }: Settings,
  checksPremises: boolean,
): Promise<TaskCheck> {
  let changes: Evidence;
  try {
    const layer = await storeSolution(context, task, solution, start, evidence.maxBytes);
    changes = layer ? { changes: layer.blob } : {};
  } catch (error) {
    if (!(error instanceof SolutionFailed)) throw error;
    return unusableSolution(error);
  }
  const subjectOf = (layers: Evidence, answer?: string) =>
    madeUpSubject(context, task, () => Promise.resolve(layers), answer);
  const check = new SolutionCheck(context, task, start, grading.repeats, {
    solved: subjectOf({ ...start, ...changes }, task.solution?.answer),
    untouched: subjectOf(start),
  });
  await check.run(checksPremises).catch((error: unknown) => {
    if (!(error instanceof FalsePremise)) throw error;
    check.result.premises.push({ grader: error.grader, what: error.message });
  });
  return check.result;
}

export function unusableSolution({ message }: SolutionFailed): TaskCheck {
  return { premises: [{ what: `its solution cannot be applied: ${message}` }], warnings: [] };
}

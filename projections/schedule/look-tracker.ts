/**
 * Says when the stopping rule can next have something to record. Testing the comparisons takes a pass
 * over the whole sweep, but its answer stays the same until a comparison reaches another look. The
 * tracker may ask for a test that finds nothing, and never misses a decision at a settled look. If a
 * rescore has left runs of a recorded look ungraded, that look is tested again once they are graded.
 */
import type { AnalysisSet } from '../report/analysis-set.js';
import { cellOutcomesOf, knownValues, resultReader } from '../report/outcomes.js';
import { RunningBet } from '../statistics/betting.js';
import { differenceOf } from '../statistics/paired-test.js';
import { ALPHA } from '../statistics/paired.js';
import type { ArmNames } from '../sweep/comparisons.js';
import { cellVerdictOf } from '../sweep/correction-rounds.js';
import { runUnderScoring } from '../sweep/scoring-view.js';
import { hasRandomOrder, isSettled } from '../sweep/settled-prefix.js';
import { scoreOf, type Cell, type Run, type Sweep } from '../sweep/sweep.js';

/** The test sums its logarithms in another order, so a bet that is almost won counts as won. */
const ROUNDING_ALLOWANCE = 0.999;

/** What the last test of the comparisons was asked, and what it saw. */
export interface LastTest {
  set: AnalysisSet;
  margin: number | null | undefined;
  /** The numbers of settled tasks after which futility is checked. */
  futilityChecks: readonly number[];
  /** Whether some comparison would be decided if there were no doubts. */
  hasClaim: boolean;
}

/** All that the doubts about versions, settings and models read of a run. */
function agentOf({ start: { arm, agent }, end }: Run): string {
  const { model, version, programs, settings } = agent ?? {};
  const answered = [end?.status, end?.version, end?.model, end?.models, end?.reroutedFrom];
  return JSON.stringify([arm, model, version, programs, settings, answered]);
}

/** Whether any further run could change a doubt about an earlier one, as by tipping a majority. */
function hasShiftingDoubts({ sweep, outcomes, agentChanges }: AnalysisSet): boolean {
  return (
    outcomes.some(({ otherModels }) => otherModels.length > 0) ||
    agentChanges.versions.size > 0 ||
    agentChanges.settings.size > 0 ||
    [...sweep.runs.values()].some(({ isWorkerSuspect }) => isWorkerSuspect)
  );
}

export class LookTracker {
  /** Once true, this tracker is spent. */
  private isTestDue: boolean;
  private readonly decided: Sweep['decided'];
  private readonly cellCount: number;
  private readonly scoring: string;
  /** The cells that a comparison has found settled, and has moved on from. */
  private readonly counted = new Set<Cell>();
  /** The cells with a partial score, by whether it has no pass. They choose an unplanned outcome. */
  private readonly partial = { scoreOnly: new Set<Cell>(), withPass: new Set<Cell>() };
  /** Null if no doubt can matter, since no comparison has a claim for it to undo. */
  private readonly agents: Set<string> | null;
  /** One for each comparison. It goes through the cells in order, and pauses at an unsettled one. */
  private readonly walks: Generator<void, void>[];

  constructor(
    private readonly recorded: Sweep,
    private readonly last: LastTest,
  ) {
    const { set, hasClaim } = last;
    [this.decided, this.cellCount, this.scoring] = [
      recorded.decided,
      recorded.cells.size,
      set.scoring,
    ];
    this.agents = hasClaim ? new Set([...recorded.runs.values()].map(agentOf)) : null;
    if (!recorded.plan.outcome) for (const cell of recorded.cells.values()) this.noteScore(cell);
    const isUnpredictable =
      recorded.loop !== null || !hasRandomOrder(set.sweep) || (hasClaim && hasShiftingDoubts(set));
    this.walks = isUnpredictable ? [] : set.pairs.map((pair) => this.walk(pair));
    // The last test has covered the looks that have been reached so far.
    for (const walk of this.walks) walk.next();
    this.isTestDue = isUnpredictable;
  }

  markChanged(run: Run): void {
    if (!run.cell) return;
    const choseScore = this.choosesScore;
    if (!this.recorded.plan.outcome) this.noteScore(run.cell);
    this.isTestDue ||=
      this.choosesScore !== choseScore ||
      this.counted.has(run.cell) ||
      run.start.source !== undefined ||
      (run.end !== null && this.agents?.has(agentOf(run)) === false);
  }

  needsTest(): boolean {
    const { decided, cells } = this.recorded;
    if (this.isTestDue || decided !== this.decided || cells.size !== this.cellCount) return true;
    for (const walk of this.walks) walk.next();
    return this.isTestDue;
  }

  private get choosesScore(): boolean {
    return this.partial.scoreOnly.size > 0 && this.partial.withPass.size === 0;
  }

  private noteScore(cell: Cell): void {
    const { scoreOnly, withPass } = this.partial;
    for (const cells of [scoreOnly, withPass]) cells.delete(cell);
    const verdict = cell.run && cellVerdictOf(this.asTested(cell)?.run ?? null, this.scoring);
    if (verdict && scoreOf(verdict) !== Number(verdict.pass)) {
      (verdict.scoreOnly ? scoreOnly : withPass).add(cell);
    }
  }

  /** A recorded cell as a test would see it now: remeasured and amended. Undefined if it is excluded. */
  private asTested(cell: Cell): Cell | undefined {
    const { cells } = this.last.set.sweep;
    if (cells === this.recorded.cells) return cell;
    const tested = cells.get(cell);
    if (!tested || tested.run?.givenVerdict) return tested;
    const measured = (run: Run): Run => ({
      ...runUnderScoring(run, this.scoring),
      follows: run.follows && measured(run.follows),
    });
    return { ...cell, run: cell.run && measured(cell.run) };
  }

  /** Waits for a cell to settle. Returns undefined if the sweep has no such cell. */
  private *settledCell(task: string, arm: string, seed: number): Generator<void, Cell | undefined> {
    const cell = this.recorded.cells.get({ task, arm, seed });
    if (!cell) return undefined;
    let tested = this.asTested(cell);
    while (tested && !isSettled(this.recorded, tested, this.scoring)) {
      yield;
      tested = this.asTested(cell);
    }
    this.counted.add(cell);
    return tested;
  }

  /** Waits for the first seeds of a task to settle in one arm, and returns their results. */
  private *resultsOf(task: string, arm: string, seeds: number): Generator<void, number[]> {
    const cells: Cell[] = [];
    while (cells.length < seeds) {
      const cell = yield* this.settledCell(task, arm, cells.length);
      if (!cell) break;
      cells.push(cell);
    }
    const { scoring, basis } = this.last.set;
    return knownValues(cellOutcomesOf(cells, scoring), resultReader(basis));
  }

  /** There is a look after each task. Its test is needed only if the bets behind it are won. */
  private *walkTasks([arm, baseline]: ArmNames, seeds: number): Generator<void, void> {
    const { set, margin, futilityChecks } = this.last;
    const { level = ALPHA, stops = true } = set.sweep.looks?.eachTask ?? {};
    const isWon = (bet: RunningBet) => !(bet.wealth < (set.family / level) * ROUNDING_ALLOWANCE);
    const betsAt = (mean: number) => [new RunningBet(mean, 1), new RunningBet(mean, -1)];
    const [onDifference, onMargin] = [betsAt(0), margin ? betsAt(-margin) : []];
    let settled = 0;
    for (const task of set.sweep.order) {
      const results = {
        arm: yield* this.resultsOf(task, arm, seeds),
        baseline: yield* this.resultsOf(task, baseline, seeds),
      };
      settled++;
      if (!stops) continue;
      if (results.arm.length > 0 && results.baseline.length > 0) {
        const difference = differenceOf(results);
        for (const bet of [...onDifference, ...onMargin]) bet.add(difference);
      }
      this.isTestDue ||=
        onDifference.some(isWon) ||
        (onMargin.length > 0 && onMargin.every(isWon)) ||
        futilityChecks.includes(settled);
    }
  }

  private *walk(pair: ArmNames): Generator<void, void> {
    const { order, looks, cells } = this.last.set.sweep;
    const firstSeeds = looks?.afterSeeds[0]?.seeds ?? Infinity;
    yield* this.walkTasks(pair, firstSeeds);
    if (!looks) return;
    for (let seed = firstSeeds, hasCells = true; hasCells; seed++) {
      // All the seeds before this one are complete.
      [this.isTestDue, hasCells] = [true, false];
      for (const task of order) {
        for (const arm of pair) {
          if (!cells.has({ task, arm, seed: 0 })) continue;
          if (yield* this.settledCell(task, arm, seed)) hasCells = true;
        }
      }
    }
  }
}

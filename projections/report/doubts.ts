/**
 * The reasons, recorded in the ledger, to doubt a cell's result. A conclusion or a gate must hold
 * under every combination of them, so a new reason needs only a row in DOUBTS.
 */
import { groupBy, unique } from '../base/collections.js';
import { formatList } from '../base/format.js';
import { agentChangesOf } from '../sweep/agent-changes.js';
import { usualSettingsOf } from '../sweep/agent-settings.js';
import { usualVersionsOf } from '../sweep/agent-versions.js';
import { createOtherModelsLookup } from '../sweep/models.js';
import { withoutWorkerFaults } from '../sweep/set-aside.js';
import { awaitsVerdict } from '../sweep/settled-prefix.js';
import {
  cellKey,
  hitLimit,
  isGradable,
  isTainted,
  type Cell,
  type Run,
  type Sweep,
} from '../sweep/sweep.js';
import { addCrashes, cellOutcomesOf, type CellOutcome, type MetricReader } from './outcomes.js';
import type { DoubtKind } from './types.js';

export interface Doubt {
  kind: DoubtKind;
  /** What to call the cells that it applies to. */
  cells: string[];
  /** What to find out about them, as in "find out why …". */
  question: string;
  /** Whether the doubt applies to a cell. */
  affects: (outcome: CellOutcome) => boolean;
  /** What the cell counts as under the doubt: 0 for a failure, or undefined to leave it out. */
  result: 0 | undefined;
}

/** Where several apply to a cell, the last one decides. */
export const DOUBTS: readonly Doubt[] = [
  // Otherwise an arm could win by hanging on the tasks that it would have failed.
  {
    kind: 'limits',
    cells: ['timeouts', 'capped runs'],
    question: 'runs reach their limits',
    affects: ({ verdict, end }) => !verdict && hitLimit(end.status),
    result: 0,
  },
  // Otherwise an arm could win by crashing on them, and trying again until it passes.
  {
    kind: 'crashes',
    cells: ['crashes', 'ungraded runs'],
    question: 'runs crash or get no verdict',
    affects: ({ crashes }) => crashes.length > 0,
    result: 0,
  },
  {
    kind: 'other-models',
    cells: ["other models' answers"],
    question: 'other models answered',
    affects: ({ otherModels }) => otherModels.length > 0,
    result: undefined,
  },
  // Otherwise an arm could win by having more of its cells run on the better version.
  {
    kind: 'other-versions',
    cells: ["other agent versions' runs"],
    question: "the agent's version differs between runs",
    affects: ({ hasOtherVersion }) => hasOtherVersion,
    result: undefined,
  },
  // Otherwise an arm could win by looking up the answers to the tasks that it would have failed.
  {
    kind: 'taints',
    cells: ['tainted runs'],
    question: 'runs touch what they must not see',
    affects: ({ end, rounds }) => end.taints !== undefined && isTainted(rounds.at(-1)),
    result: 0,
  },
];

/** Every combination of one or more doubts, the smaller ones first. */
export const DOUBT_COMBINATIONS = DOUBTS.reduce<Doubt[][]>(
  (combinations, doubt) => [...combinations, ...combinations.map((each) => [...each, doubt])],
  [[]],
)
  .slice(1)
  .sort((a, b) => a.length - b.length);

/** Such as "with timeouts and capped runs as failures". */
export function describeDoubts(kinds: readonly DoubtKind[]): string {
  const doubts = DOUBTS.filter(({ kind }) => kinds.includes(kind));
  const clause = (result: Doubt['result'], treatment: string) => {
    const cells = doubts.filter((each) => each.result === result).flatMap((each) => each.cells);
    return cells.length > 0 ? [`${formatList(cells)} ${treatment}`] : [];
  };
  return `with ${[...clause(0, 'as failures'), ...clause(undefined, 'left out')].join(' and ')}`;
}

export function underDoubts(read: MetricReader, doubts: readonly Doubt[]): MetricReader {
  return (outcome) => {
    if (outcome.doubts.length === 0) return read(outcome);
    const doubt = doubts.findLast(({ kind }) => outcome.doubts.includes(kind));
    return doubt ? doubt.result : read(outcome);
  };
}

export const isDoubted = ({ doubts }: CellOutcome) => doubts.length > 0;

/** The doubts that change the result of at least one of these cells. */
export function doubtsAbout(outcomes: readonly CellOutcome[], read: MetricReader): Set<Doubt> {
  return new Set(
    DOUBTS.filter(({ kind, result }) =>
      outcomes.some((each) => each.doubts.includes(kind) && read(each) !== result),
    ),
  );
}

/** The provider's failures, and the task's. */
const OUTSIDE_CAUSES = ['login', 'model', 'setup'];

/** Whether a run ended without a result, for a reason that is not known to be the provider's or ours. */
function isCrash({ start, end, givenVerdict }: Run): boolean {
  if (givenVerdict ?? end?.taints) return false;
  if (end?.status === 'dead') return true;
  if (end?.status !== 'error' || OUTSIDE_CAUSES.includes(end.cause ?? '')) return false;
  // Our runner gives a cause for every error but the provider's. Other sources may give none at all.
  return Boolean(end.cause) || !start.runner;
}

/** Versions cannot favour an arm on a task where every arm had the same ones, as often. */
function markOtherVersions(
  outcomes: readonly CellOutcome[],
  versions: Map<Run, string>,
  usualVersions: Map<string, string>,
): void {
  const versionsOf = ({ rounds }: CellOutcome) =>
    unique(rounds.map((run) => versions.get(run))).filter((each) => each !== undefined);
  const isUnusual = (cell: CellOutcome) => {
    const usual = usualVersions.get(cell.arm);
    return usual && cell.rounds.some((run) => (versions.get(run) ?? usual) !== usual);
  };
  for (const cells of groupBy(outcomes, ({ task }) => task).values()) {
    const unusual = cells.filter(isUnusual);
    if (unusual.length === 0) continue;
    const scored = cells.filter(({ verdict }) => verdict);
    const mixes = [...groupBy(scored, ({ arm }) => arm).values()].map((ofArm) =>
      JSON.stringify(ofArm.map(versionsOf).sort()),
    );
    if (mixes.length > 1 && unique(mixes).length === 1) continue;
    for (const cell of unusual) cell.hasOtherVersion = true;
  }
}

/** The cells' outcomes, each with its crashes, their cost, and the reasons to doubt it. */
export function weighedOutcomesOf(
  sweep: Sweep,
  cells: readonly Cell[],
  scoring: string,
  { versions, settings } = agentChangesOf(sweep),
): CellOutcome[] {
  const crashesByCell = groupBy(
    withoutWorkerFaults(
      sweep,
      [...sweep.runs.values()].filter((run) => run.cell && !run.isOfEarlierArm && isCrash(run)),
    ),
    ({ start }) => cellKey(start),
  );
  const otherModelsOf = createOtherModelsLookup(sweep);
  const outcomes = cellOutcomesOf(cells, scoring);
  if (versions.size > 0) markOtherVersions(outcomes, versions, usualVersionsOf(sweep, versions));
  // Other settings for the model, such as another effort, count as another version of the agent.
  if (settings.size > 0) markOtherVersions(outcomes, settings, usualSettingsOf(sweep, settings));
  for (const outcome of outcomes) {
    const { rounds, verdict } = outcome;
    let crashes = crashesByCell.size > 0 ? crashesByCell.get(cellKey(outcome)) : undefined;
    const ungraded = verdict ? undefined : rounds.at(-1);
    // A grader may have given no verdict because of what the agent did, such as break the build.
    if (ungraded && isGradable(ungraded) && !awaitsVerdict(sweep, ungraded, scoring)) {
      crashes = [...(crashes ?? []), ungraded];
    }
    if (crashes) addCrashes(outcome, crashes);
    for (const run of rounds) {
      const others = otherModelsOf(run);
      if (others.length > 0) outcome.otherModels = unique([...outcome.otherModels, ...others]);
    }
    for (const { kind, affects } of DOUBTS) {
      if (affects(outcome)) outcome.doubts = [...outcome.doubts, kind];
    }
  }
  return outcomes;
}

/** The choices that were made about a sweep after its results had begun to come in. */
import { isEqual } from 'es-toolkit';
import type { EventData } from '../../ledgers/events/events.js';
import { comparisonKey, plannedComparisons, type ArmNames } from './comparisons.js';
import { isFinal, type Cell, type Run, type Sweep } from './sweep.js';

type Plan = EventData<'sweep.planned'>;

export interface PlanHistory {
  /** Every comparison that an earlier plan had while there were results, by `comparisonKey`. */
  comparisons: Map<string, ArmNames>;
  /** The baseline and the outcome that were planned when the first results came in. */
  first: { baseline: string | null; outcome: string | null } | null;
  /** The whole sweep file at that time, if only a part of it was being run. */
  design: { tasks: Set<string>; arms: Set<string>; seeds: number } | null;
  /** The cells that were added afterwards, and were no part of that design. */
  addedCells: Cell[];
  /** The arms that could already be compared when the current import began. */
  armsBeforeImport: Set<string>;
  /** The arms with at least one verdict. `own` leaves out imported verdicts. */
  scoredArms: { all: Set<string>; own: Set<string> };
  armIdentities: Map<string, Plan['arms'][number]['identity']>;
}

export function emptyPlanHistory(): PlanHistory {
  return {
    comparisons: new Map(),
    first: null,
    design: null,
    addedCells: [],
    armsBeforeImport: new Set(),
    scoredArms: { all: new Set(), own: new Set() },
    armIdentities: new Map(),
  };
}

export function recordVerdict({ earlier: { scoredArms } }: Sweep, { start, cell }: Run): void {
  if (!cell) return;
  scoredArms.all.add(start.arm);
  if (!start.source) scoredArms.own.add(start.arm);
}

/** A subset says which arms had verdicts in its source, since it may have left those verdicts out. */
function recordSourceVerdicts({ scoredArms }: PlanHistory, inSource: Plan['scoredArms']): void {
  for (const arm of inSource?.all ?? []) scoredArms.all.add(arm);
  for (const arm of inSource?.own ?? []) scoredArms.own.add(arm);
}

/** An arm that has no result may be mended. Its crashes until then were those of another arm. */
function markRunsOfChangedArms({ earlier, runs }: Sweep, next: Plan): void {
  for (const { name, identity } of next.arms) {
    const before = earlier.armIdentities.get(name);
    earlier.armIdentities.set(name, identity);
    if (!before || isEqual(before, identity)) continue;
    const own = [...runs.values()].filter(({ cell }) => cell?.arm === name);
    if (own.some(({ end }) => isFinal(end?.status))) continue;
    for (const run of own) run.isOfEarlierArm = true;
  }
}

/** Remembers the current plan, just before the next one takes its place. */
export function recordReplacedPlan(sweep: Sweep, next: Plan): void {
  const { earlier, plan } = sweep;
  markRunsOfChangedArms(sweep, next);
  recordSourceVerdicts(earlier, next.scoredArms);
  if (earlier.scoredArms.all.size === 0 || !(plan.baseline ?? plan.comparisons)) return;
  const { baseline, pairs } = plannedComparisons(sweep);
  for (const pair of pairs) earlier.comparisons.set(comparisonKey(pair), pair);
  if (earlier.first) return;
  earlier.first = { baseline, outcome: plan.outcome ?? null };
  const { design } = plan;
  if (design) {
    earlier.design = { ...design, tasks: new Set(design.tasks), arms: new Set(design.arms) };
  }
}

/** Running the rest of a sweep file after a pilot extends nothing, since all of it was chosen before. */
export function recordPlannedCell({ earlier }: Sweep, cell: Cell): void {
  const { design, scoredArms } = earlier;
  const isInDesign =
    design?.tasks.has(cell.task) && design.arms.has(cell.arm) && cell.seed < design.seeds;
  if (scoredArms.own.size > 0 && !isInDesign) earlier.addedCells.push(cell);
}

/** The files of one command count as one import. */
export function recordImportStart(
  { earlier }: Sweep,
  { continues, scoredArms }: EventData<'import.started'>,
): void {
  recordSourceVerdicts(earlier, scoredArms);
  const { all } = earlier.scoredArms;
  if (!continues) earlier.armsBeforeImport = new Set(all.size > 1 ? all : []);
}

/** Importing one arm after another is no extension. Adding to arms that could be compared is. */
export function recordImportedCell({ earlier }: Sweep, cell: Cell): void {
  if (earlier.armsBeforeImport.has(cell.arm)) earlier.addedCells.push(cell);
}

/** How each entry changes the state of a sweep. */
import { ORIGINAL_SCORING, type Entry, type EventData } from '../../ledgers/events/events.js';
import { getOrSet } from '../base/collections.js';
import { defineProjection, type ReplayPosition } from '../base/projection.js';
import { SmallMap } from '../base/small-map.js';
import { emptyActivity, foldActivity } from './activity.js';
import { foldAmended } from './amendments.js';
import { foldCheckedTests, brokenTestsOf } from './broken-tests.js';
import { CellTable, type CellCoordinates } from './cell-table.js';
import { foldLoop, LOOP_EVENTS } from './loop-state.js';
import { isSuspectTimeout } from './loop-timeouts.js';
import {
  emptyPlanHistory,
  recordImportedCell,
  recordImportStart,
  recordPlannedCell,
  recordReplacedPlan,
  recordVerdict,
} from './plan-history.js';
import { cutChargeKey, foldRepair } from './repairs.js';
import { addPlannedRoutes, routeOf } from './route.js';
import { foldSetAside, SET_ASIDE_EVENTS } from './set-aside.js';
import { claimsSuccess } from './success-claim.js';
import {
  AGENT_CHARGE,
  hasExhaustedRetries,
  isCellRun,
  isOwnCharge,
  needsRun,
  type Cell,
  type Charge,
  type Run,
  type Sweep,
} from './sweep.js';

export const SWEEP_EVENTS = [
  'ledger.repaired',
  'ledger.copied',
  'sweep.planned',
  'sweep.stopped',
  'sweep.decided',
  'arms.retired',
  'sweep.amended',
  'runner.started',
  'task.tagged',
  'premises.checked',
  'import.started',
  'import.finished',
  'run.started',
  'run.finished',
  'run.remeasured',
  'orphan.reconciled',
  'scoring.started',
  'scoring.finished',
  'verdict',
  'grading.failed',
  'cost.reserved',
  'cost.receipt',
  'cell.abandoned',
  ...SET_ASIDE_EVENTS,
  ...LOOP_EVENTS,
] as const;
type SweepEntry = Entry<(typeof SWEEP_EVENTS)[number]>;
const SWEEP_TYPES = new Set<string>(SWEEP_EVENTS);

/**
 * What a fold keeps of prompts and answers, which are most of a run's size: `all`, only whether each
 * answer `claims` success, or `none`. Finding a claim in a long answer takes longer than parsing it.
 */
type KeptTexts = 'all' | 'claims' | 'none';

export function emptySweep(): Sweep {
  return {
    plan: {},
    earlier: emptyPlanHistory(),
    arms: new Set(),
    plannedRoutes: new Map(),
    tasks: new Map(),
    testsBefore: new Map(),
    order: new Set(),
    cells: new CellTable(),
    runs: new Map(),
    otherCharges: new Map(),
    scorings: new Set([ORIGINAL_SCORING]),
    scoring: ORIGINAL_SCORING,
    remeasuredScorings: new Set(),
    armsWithRounds: new Set(),
    stopped: null,
    looks: null,
    decided: null,
    unfinishedWhenRescored: new Map(),
    amendments: [],
    amendmentsWhenDecided: [],
    couldStopEarly: false,
    retries: null,
    strayEntries: 0,
    setAside: new Map(),
    repairs: [],
    copies: [],
    loop: null,
    activity: emptyActivity(),
  };
}

function ensureTask(sweep: Sweep, id: string) {
  return getOrSet(sweep.tasks, id, () => ({ tags: new Set<string>(), prompt: null }));
}

function ensureCell(
  sweep: Sweep,
  coordinates: CellCoordinates,
  onAdded?: (sweep: Sweep, cell: Cell) => void,
): Cell {
  const known = sweep.cells.get(coordinates);
  if (known) return known;
  const { task, arm, seed } = coordinates;
  sweep.arms.add(arm);
  ensureTask(sweep, task);
  const cell = { task, arm, seed, run: null, runs: 0, failures: 0 };
  sweep.cells.add(cell);
  onAdded?.(sweep, cell);
  return cell;
}

/** Removes tasks and arms, and their cells, from the plan. Their runs and charges are kept. */
function withdraw(sweep: Sweep, withdrawn: { tasks: string[]; arms: string[] }): void {
  const [tasks, arms] = [new Set(withdrawn.tasks), new Set(withdrawn.arms)];
  for (const arm of arms) sweep.arms.delete(arm);
  for (const task of tasks) sweep.order.delete(task);
  sweep.cells.remove(({ task, arm }) => tasks.has(task) || arms.has(arm));
}

/**
 * A plan that adds no task, such as a smaller pilot or `--tasks`, neither begins nor ends a pilot.
 * Otherwise it could have a pilot tested as a whole sweep, or give back the looks that were taken.
 */
function designAfter({ plan, order }: Sweep, next: EventData<'sweep.planned'>) {
  const { design } = next;
  const addsTasks = next.order?.some((task) => !order.has(task));
  if (!design || addsTasks || design.tasks.length <= order.size) return design;
  const pilot = plan.design?.pilot;
  return { ...design, pilot: pilot && { ...pilot, of: design.pilot?.of ?? pilot.of } };
}

function foldPlan(sweep: Sweep, data: EventData<'sweep.planned'>): void {
  recordReplacedPlan(sweep, data);
  if (data.withdrawn) withdraw(sweep, data.withdrawn);
  const cellsBefore = sweep.cells.size;
  const design = designAfter(sweep, data);
  for (const arm of data.arms) sweep.arms.add(arm.name);
  for (const { name, rounds } of data.arms) sweep.armsWithRounds[rounds ? 'add' : 'delete'](name);
  addPlannedRoutes(sweep.plannedRoutes, data);
  for (const task of data.order ?? []) sweep.order.add(task);
  for (const { id, tags = [], prompt, graders } of data.tasks) {
    const task = Object.assign(ensureTask(sweep, id), { isGraded: graders !== undefined });
    for (const tag of tags) task.tags.add(tag);
    task.prompt = prompt ?? task.prompt;
    for (const arm of data.arms) {
      for (let seed = 0; seed < data.seeds; seed++) {
        ensureCell(sweep, { task: id, arm: arm.name, seed }, recordPlannedCell);
      }
    }
  }
  sweep.plan = {
    name: data.name ?? sweep.plan.name,
    baseline: data.baseline ?? sweep.plan.baseline,
    comparisons: data.comparisons === undefined ? sweep.plan.comparisons : data.comparisons,
    outcome: data.outcome === undefined ? sweep.plan.outcome : data.outcome,
    design,
  };
  sweep.looks = data.looks ?? sweep.looks;
  if (sweep.cells.size > cellsBefore) sweep.decided = null;
}

function foldRunStarted(
  sweep: Sweep,
  id: string,
  data: EventData<'run.started'>,
  texts: KeptTexts,
): void {
  const cell = isCellRun(data) ? ensureCell(sweep, data, data.source && recordImportedCell) : null;
  const highestAttempt = cell?.run?.attempt ?? 0;
  const attempt = data.attempt ?? highestAttempt + 1;
  const route = routeOf(data, sweep.plannedRoutes);
  const run: Run = {
    id,
    start: data.prompt && texts !== 'all' ? { ...data, prompt: null } : data,
    cell,
    attempt,
    route,
    end: null,
    claimsSuccess: undefined,
    verdicts: new SmallMap(),
    charges: new SmallMap(),
    follows: data.follows === undefined ? undefined : sweep.runs.get(data.follows),
  };
  sweep.runs.set(id, run);
  // A result that a repair cut off may be appended or imported again, and was paid for only once.
  if (sweep.repairs.length > 0) sweep.otherCharges.delete(cutChargeKey(id));
  if (run.follows && data.source) sweep.armsWithRounds.add(data.arm);
  if (!data.source) sweep.stopped = null;
  if (cell === null) return;
  if (!data.source && (sweep.decided?.retired?.includes(data.arm) ?? true)) sweep.decided = null;
  cell.runs++;
  if (attempt >= highestAttempt) cell.run = run;
}

function foldRunFinished(
  sweep: Sweep,
  run: Run,
  end: EventData<'run.finished'>,
  texts: KeptTexts,
): void {
  if (run.end) return;
  if (end.answer && texts === 'claims') run.claimsSuccess = claimsSuccess(end.answer);
  run.end = end.answer && texts !== 'all' ? { ...end, answer: null } : end;
  if (isSuspectTimeout(sweep, run)) run.isSuspect = true;
  if (run.cell && (end.status === 'dead' || end.status === 'error')) run.cell.failures++;
}

function setVerdict(sweep: Sweep, run: Run, scoring: string, verdict: EventData<'verdict'>): void {
  run.verdicts.set(scoring, verdict);
  if (verdict.pass || !verdict.checks) return;
  const broken = brokenTestsOf(sweep.testsBefore, run.start.task, verdict.checks);
  if (broken) (run.brokenTests ??= new Map()).set(scoring, broken);
}

/**
 * Later runs are graded only in the new scoring. If the sweep is unfinished, the previous scoring
 * is therefore marked as staying unfinished.
 */
function makeScoringCurrent(sweep: Sweep, scoring: string): void {
  const isUnfinished = sweep.cells
    .values()
    .some((cell) => needsRun(cell.run) && !hasExhaustedRetries(sweep, cell));
  if (isUnfinished) sweep.unfinishedWhenRescored.set(sweep.scoring, sweep.decided);
  sweep.unfinishedWhenRescored.delete(scoring);
  sweep.scoring = scoring;
}

function emptyCharge(): Charge {
  return { phase: undefined, reservedUsd: null, reservedTokens: undefined, receipt: null };
}

function ensureCharge(
  sweep: Sweep,
  run: Run | undefined,
  entry: Entry<'cost.reserved' | 'cost.receipt'>,
): Charge {
  // Entries with neither a run nor a charge name cannot be matched up, so each is a separate
  // charge.
  const fallbackName = entry.run === null ? `#${entry.seq}` : AGENT_CHARGE;
  // A charge of another phase gets its own name, so that a judge's receipt does not replace the
  // agent's.
  const defaultName =
    run && !isOwnCharge(run, entry.data) ? `phase ${entry.data.phase ?? ''}` : fallbackName;
  const name = entry.data.charge ?? defaultName;
  const charge = run
    ? getOrSet(run.charges, name, emptyCharge)
    : getOrSet(sweep.otherCharges, `${entry.run ?? ''} ${name}`, emptyCharge);
  charge.phase = entry.data.phase ?? charge.phase;
  if (entry.data.scoring !== undefined) charge.scoring = entry.data.scoring;
  return charge;
}

function foldSweep(sweep: Sweep, entry: SweepEntry, texts: KeptTexts): Sweep {
  const run = sweep.runs.get(entry.run ?? '');
  foldActivity(sweep, entry);
  switch (entry.type) {
    case 'ledger.repaired':
      foldRepair(sweep, entry.data);
      return sweep;
    case 'ledger.copied':
      sweep.copies = [...sweep.copies, entry.data];
      return sweep;
    case 'sweep.planned':
      foldPlan(sweep, entry.data);
      return sweep;
    case 'sweep.stopped':
      sweep.stopped = entry.data;
      return sweep;
    case 'sweep.decided':
      [sweep.decided, sweep.amendmentsWhenDecided] = [entry.data, sweep.amendments];
      return sweep;
    case 'arms.retired':
      sweep.decided = entry.data.retired.length > 0 ? entry.data : null;
      sweep.amendmentsWhenDecided = sweep.amendments;
      return sweep;
    case 'sweep.amended':
      foldAmended(sweep, entry);
      return sweep;
    case 'runner.started':
      [sweep.retries, sweep.stopped] = [entry.data.retries, null];
      sweep.setAside.clear();
      sweep.couldStopEarly ||= entry.data.stopWhenDecided === true;
      return sweep;
    case 'worker.set-aside':
    case 'worker.restored':
      foldSetAside(sweep, entry);
      return sweep;
    case 'import.started':
      recordImportStart(sweep, entry.data);
      return sweep;
    case 'import.finished':
      return sweep;
    case 'task.tagged':
      for (const tag of entry.data.tags) ensureTask(sweep, entry.data.task).tags.add(tag);
      return sweep;
    case 'premises.checked':
      foldCheckedTests(sweep.testsBefore, entry.data);
      return sweep;
    case 'run.started':
      if (!run && entry.run !== null) foldRunStarted(sweep, entry.run, entry.data, texts);
      return sweep;
    case 'run.finished':
      if (run) foldRunFinished(sweep, run, entry.data, texts);
      else sweep.strayEntries++;
      return sweep;
    case 'run.remeasured':
      if (run) (run.remeasured ??= new Map()).set(entry.data.scoring, entry.data);
      else sweep.strayEntries++;
      sweep.remeasuredScorings.add(entry.data.scoring);
      return sweep;
    case 'orphan.reconciled':
      if (run) run.end ??= { status: 'interrupted', reason: entry.data.reason };
      else sweep.strayEntries++;
      return sweep;
    case 'scoring.started':
    case 'scoring.finished':
      sweep.scorings.add(entry.data.scoring);
      if (entry.type === 'scoring.finished') makeScoringCurrent(sweep, entry.data.scoring);
      return sweep;
    case 'verdict': {
      const scoring = entry.data.scoring ?? ORIGINAL_SCORING;
      sweep.scorings.add(scoring);
      if (!run) sweep.strayEntries++;
      else if (!run.verdicts.has(scoring)) setVerdict(sweep, run, scoring, entry.data);
      if (run) recordVerdict(sweep, run);
      if (run && entry.data.rounds === 'again') run.correction ??= entry.data;
      return sweep;
    }
    case 'grading.failed':
      if (!run) sweep.strayEntries++;
      else {
        const { scoring = ORIGINAL_SCORING, reason, permanent, graderOutputs } = entry.data;
        (run.noVerdict ??= new Map()).set(scoring, reason);
        if (permanent) (run.ungradableIn ??= new Set()).add(scoring);
        if (graderOutputs) (run.noVerdictOutputs ??= new Map()).set(scoring, graderOutputs);
      }
      return sweep;
    case 'cost.reserved': {
      const charge = ensureCharge(sweep, run, entry);
      charge.reservedUsd = entry.data.usd ?? null;
      charge.reservedTokens = entry.data.tokens;
      return sweep;
    }
    case 'cost.receipt':
      ensureCharge(sweep, run, entry).receipt = entry.data;
      return sweep;
    case 'cell.abandoned':
      if (run) run.abandoned ??= entry.data.reason;
      else sweep.strayEntries++;
      return sweep;
    default:
      sweep.loop = foldLoop(sweep.loop, entry);
      return sweep;
  }
}

/**
 * Folds an entry into the sweep, ignoring types that do not affect it. A writer uses this to keep
 * its sweep current as it appends.
 */
export function foldIntoSweep(
  sweep: Sweep,
  entry: Pick<Entry, 'seq' | 'type' | 'run' | 'data'>,
  texts: KeptTexts = 'claims',
): void {
  if (SWEEP_TYPES.has(entry.type)) foldSweep(sweep, entry as SweepEntry, texts);
}

/** Defines a projection whose result is computed from the folded sweep. */
export function sweepProjection<Result>(
  result: (sweep: Sweep, position: ReplayPosition) => Result,
  { texts = 'claims' }: { texts?: KeptTexts } = {},
) {
  return defineProjection({
    reads: SWEEP_EVENTS,
    init: emptySweep,
    fold: (sweep, entry) => foldSweep(sweep, entry, texts),
    result,
  });
}

/** A projection whose result is the folded sweep itself. */
export const wholeSweep = sweepProjection((sweep) => sweep);

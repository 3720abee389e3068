/**
 * Merges another ledger's runs into this one. Each run is stored once, however often and through
 * whichever ledgers it is imported.
 */
import { basename } from 'node:path';
import { sha256 } from '../../../ledgers/events/line.js';
import type { Redact } from '../../../ledgers/events/redact.js';
import { encodeEvent, type EncodedEvent } from '../../../ledgers/writing/writer.js';
import { countOf, groupBy, unique } from '../../../projections/base/collections.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { givenVerdictOf } from '../../../projections/sweep/amendments.js';
import { applyAmendments } from '../../../projections/sweep/apply-amendments.js';
import { subsetsOf } from '../../../projections/sweep/copies.js';
import { foldIntoSweep } from '../../../projections/sweep/fold-sweep.js';
import { progressOf } from '../../../projections/sweep/progress.js';
import { isFinal, verdictOf, type Run, type Sweep } from '../../../projections/sweep/sweep.js';
import type { ImportOptions, ImportPlan } from '../importing/import-plan.js';
import { nonRunEvents } from '../importing/non-run-events.js';
import { copyAmendments } from './amendments.js';
import {
  chargeData,
  closingEvents,
  copyGraderOutputs,
  copyRuns,
  verdictEvents,
  type Event,
  type RunCopy,
} from './copy.js';
import { armNames, taskNames } from './names.js';
import type { Origins } from './origins.js';
import { LEDGER_KIND, type OtherLedger } from './read.js';

interface TargetState {
  sweep: Sweep;
  facts: Set<string>;
  origins: Origins;
}

function givesResult(sweep: Sweep, { end, start }: Run): boolean {
  return isFinal(end?.status) || (end?.taints ?? givenVerdictOf(sweep, start)) !== undefined;
}

class LedgerMerge {
  readonly copies = new Map<Run, RunCopy>();
  /** Events that are not part of a copied run, and so have no output to copy. */
  /** The runs of the other ledger whose verdict alone is copied. */
  readonly newlyGraded: Run[] = [];
  readonly otherEvents: EncodedEvent[] = [];
  readonly counts = { updated: 0, unchanged: 0, moved: 0, twice: 0, disputed: 0 };
  readonly tasks: Map<string, string>;
  readonly arms: Map<string, string>;
  /** The stored runs, by origin. */
  private readonly storedByOrigin: Map<string | undefined, Run[]>;
  private readonly targetRunIds = new Map<Run | undefined, string>();

  constructor(
    private readonly other: OtherLedger,
    private readonly stored: TargetState,
    private readonly options: ImportOptions,
    private readonly redact: Redact,
  ) {
    this.tasks = taskNames(other, stored.origins);
    this.arms = armNames(other, stored.origins, options);
    this.storedByOrigin = groupBy(
      stored.sweep.runs.values(),
      ({ id, start }) => start.source?.id ?? stored.origins.runs.get(id),
    );
  }

  private apply(events: readonly Event[]): EncodedEvent[] {
    for (const event of events) foldIntoSweep(this.stored.sweep, { ...event, seq: 0 });
    return events.map((event) => encodeEvent(event, this.redact));
  }

  private armOf = (arm: string) => this.arms.get(arm) ?? arm;

  private findStoredRun(from: Run): Run | undefined {
    return this.storedByOrigin
      .get(this.other.origins.runs.get(from.id))
      ?.find(({ start }) => start.arm === this.armOf(from.start.arm));
  }

  /**
   * Adds the other sweep's name, comparisons and task tags, and its spend that belongs to no run.
   */
  addSweepMetadata(): void {
    const { sweep, facts } = this.stored;
    const { plan, otherCharges, tasks } = this.other.sweep;
    const [first = ''] = this.other.origins.runs.values();
    const charges = [...otherCharges].map(([key, charge]) => ({
      // Only a named charge with no run can be recognised across ledgers. Any other key is prefixed
      // with a digest of the other ledger's first run origin.
      id: /^ [^#]/.test(key) ? key.slice(1) : `${sha256(first).slice(0, 12)} ${key}`,
      ...chargeData(charge),
    }));
    const mergedPlan = {
      name: plan.name,
      tasks: [],
      arms: unique(this.arms.values()).map((name) => ({ name })),
      seeds: 1,
      outcome: plan.outcome,
      baseline: plan.baseline && this.armOf(plan.baseline),
      comparisons: plan.comparisons?.map(([arm, baseline]): [string, string] => [
        this.armOf(arm),
        this.armOf(baseline),
      ]),
    };
    for (const event of nonRunEvents(sweep, facts, LEDGER_KIND, {
      runs: [],
      warnings: [],
      charges,
      plan: mergedPlan,
    })) {
      this.otherEvents.push(encodeEvent(event, this.redact));
    }
    for (const [name, task] of this.tasks) {
      const tags = [...(tasks.get(name)?.tags ?? [])].filter(
        (tag) => !sweep.tasks.get(task)?.tags.has(tag),
      );
      if (tags.length > 0) {
        this.otherEvents.push(
          ...this.apply([{ type: 'task.tagged', run: null, data: { task, tags } }]),
        );
      }
    }
  }

  /** Call this after adding the runs, since an amendment may name one. */
  addAmendments() {
    const { origins, sweep } = this.other;
    return copyAmendments(origins.amendments, this.stored, ({ action, target }) => {
      if (action === 'exclude-task') return this.tasks.get(target);
      if (action === 'exclude-arm') return this.arms.get(target);
      const run = sweep.runs.get(target);
      return run && this.targetRunIds.get(run);
    });
  }

  /** Adds the runs of one cell, or a single run that belongs to no cell. */
  addCell(runs: readonly Run[]): void {
    const { sweep } = this.stored;
    const stored = runs.flatMap((from) => this.fillInStoredRun(from) ?? []);
    const newRuns = runs
      .filter((from) => !this.findStoredRun(from))
      .sort((a, b) => a.attempt - b.attempt);
    const [first] = newRuns;
    if (!first) return;
    const { task, arm, seed } = first.start;
    const cell = {
      task: this.tasks.get(task) ?? task,
      arm: this.armOf(arm),
      seed: stored[0]?.start.seed ?? seed + (this.options.seedOffset ?? 0),
    };
    const current = () => sweep.cells.get(cell)?.run ?? undefined;
    const isTaken = () =>
      [current()].some((run) => run && givesResult(sweep, run) && !stored.includes(run));
    // A cell with only failed attempts does not count as a further repetition, and adds only its
    // spend.
    const hasResult = newRuns.some((run) => run.cell && givesResult(this.other.sweep, run));
    const isSuperseded = isTaken() && !hasResult;
    if (hasResult && isTaken()) this.counts.moved++;
    while (hasResult && isTaken()) cell.seed++;
    for (const from of newRuns) {
      this.addRun(from, { ...cell, attempt: isSuperseded ? 0 : (current()?.attempt ?? 0) + 1 });
    }
  }

  /**
   * Finds the stored copy of `from`, if any, and adds the verdict of `from` if the copy has none.
   */
  private fillInStoredRun(from: Run): Run | undefined {
    const { sweep } = this.stored;
    const run = this.findStoredRun(from);
    if (!run) return undefined;
    this.targetRunIds.set(from, run.id);
    const [storedVerdict, incomingVerdict] = [
      verdictOf(run, sweep.scoring),
      verdictOf(from, this.other.scoring),
    ];
    const gainsVerdict = incomingVerdict && !storedVerdict && !run.verdicts.has(sweep.scoring);
    if (gainsVerdict) {
      this.newlyGraded.push(from);
      this.otherEvents.push(...this.apply(verdictEvents(this.other, sweep, from, run.id)));
    }
    if (storedVerdict && incomingVerdict && storedVerdict.pass !== incomingVerdict.pass) {
      this.counts.disputed++;
    }
    this.counts[gainsVerdict ? 'updated' : 'unchanged']++;
    return run;
  }

  private addRun(from: Run, cell: Pick<Run['start'], 'task' | 'arm' | 'seed' | 'attempt'>): void {
    const { other, stored } = this;
    const { task, arm } = from.start;
    const id = other.origins.runs.get(from.id) ?? from.id;
    const run = `l-${sha256(JSON.stringify([id, cell.arm])).slice(0, 16)}`;
    const source = {
      sha256: other.head,
      bytes: other.source.size,
      ...from.start.source,
      id,
      content: other.origins.tasks.get(task),
      armDigest: other.origins.arms.get(arm),
      ...(cell.task !== task && { task }),
      ...(subsetsOf(other.sweep).length > 0 && { subset: true }),
      ...(other.sweep.decided && { stoppedEarly: true }),
    };
    const prompt = from.start.prompt ?? other.sweep.tasks.get(task)?.prompt;
    const data = {
      ...from.start,
      ...cell,
      source,
      origin: undefined,
      prompt,
      route: from.route,
      follows: this.targetRunIds.get(from.follows),
    };
    const [start, ...later] = this.apply([
      { type: 'run.started', run, data },
      ...closingEvents(other, stored.sweep, from, run),
    ]);
    if (this.storedByOrigin.has(id)) this.counts.twice++;
    this.targetRunIds.set(from, run);
    if (start) this.copies.set(from, { run, start, later });
  }
}

function warningsOf({ sweep, scoring }: OtherLedger, { tasks, counts }: LedgerMerge): string[] {
  const differing = [...tasks].flatMap(([name, stored]) => (name === stored ? [] : name));
  const { pending, inFlight } = progressOf([...applyAmendments(sweep).cells.values()]);
  const runsInFlight = countOf(sweep.runs.values(), ({ end }) => !end);
  return [
    differing.length > 0 &&
      `the content of ${formatList(differing, 8)} differs from that of the stored tasks; each is stored as NAME@DIGEST, and is not paired with the other`,
    counts.moved > 0 &&
      `${plural(counts.moved, 'cell was', 'cells were')} already filled, so its results count as further seeds; to compare the two instead, import into a new ledger with --rename-arm OLD=NEW`,
    counts.twice > 0 &&
      `${plural(counts.twice, 'run is', 'runs are')} stored under another arm too, and now count twice`,
    counts.disputed > 0 &&
      `its verdict on ${plural(counts.disputed, 'stored run')} is another, and the stored one stands`,
    pending + inFlight > 0 && `it is unfinished, with ${plural(pending + inFlight, 'cell')} to go`,
    runsInFlight > 0 &&
      `${plural(runsInFlight, 'run')} in flight, and the spend of that, will come with a later import`,
    sweep.scorings.size > 1 && `only the verdicts of its scoring ${scoring} are taken`,
  ].flatMap((warning) => warning || []);
}

export function planLedger(
  other: OtherLedger,
  stored: TargetState,
  options: ImportOptions,
  redact: Redact,
): ImportPlan {
  const merge = new LedgerMerge(other, stored, options, redact);
  const ended = [...other.sweep.runs.values()].filter(({ end }) => end);
  merge.addSweepMetadata();
  const byCell = groupBy(ended, (run) => run.cell ?? run);
  // Go in the order of the other ledger's plan, so that its arms keep their order.
  for (const cell of unique([...other.sweep.cells.values(), ...byCell.keys()])) {
    merge.addCell(byCell.get(cell) ?? []);
  }
  const amendments = merge.addAmendments();

  const {
    copies,
    otherEvents,
    counts: { updated, unchanged },
  } = merge;
  async function* events(ledger: string) {
    await copyGraderOutputs(other, merge.newlyGraded, ledger);
    yield* otherEvents;
    yield* copyRuns(other, copies, ledger, redact);
    yield* amendments.events.map((event) => encodeEvent(event, redact));
  }
  const { name, size: bytes } = other.source;
  const cellRuns = ended.filter(({ cell }) => cell);
  return {
    name,
    summary: {
      path: other.ledger,
      kind: LEDGER_KIND,
      reading: `up to its head ${other.head}`,
      arms: unique(merge.arms.values()),
      tasks: unique(cellRuns.map(({ start }) => start.task)).length,
      changed: otherEvents.length + copies.size + amendments.events.length > 0,
      added: copies.size,
      updated,
      unchanged,
      unscored: countOf(cellRuns, (run) => !verdictOf(run, other.scoring)),
    },
    warnings: [...other.warnings, ...warningsOf(other, merge), ...amendments.warnings],
    origin: { kind: LEDGER_KIND, name: basename(name), sha256: other.head, bytes },
    events,
  };
}

/**
 * Yields rollout lines as runs settle. A run's output is read back from the ledger when its line is
 * due, so no output is kept in memory.
 */
import type { Entry } from '../ledgers/events/events.js';
import { sha256 } from '../ledgers/events/line.js';
import { readLedger, START, type Position } from '../ledgers/reading/reader.js';
import { openSource } from '../ledgers/reading/source.js';
import { getOrSet } from '../projections/base/collections.js';
import { proposerLabels } from '../projections/rollout/labels.js';
import { reimportFields } from '../projections/rollout/line.js';
import { rolloutByRun, runsWithLines, type RunLines } from '../projections/rollout/rollout.js';
import { sweepUnderScoring } from '../projections/sweep/scoring-view.js';
import type { ScoringOptions, SelectionOptions } from '../projections/sweep/selection.js';
import { awaitsVerdict } from '../projections/sweep/settled-prefix.js';
import { agentSpend } from '../projections/sweep/spend.js';
import { verdictOf, type Run, type Sweep } from '../projections/sweep/sweep.js';
import { withBlobLines } from './blob-lines.js';
import { Pipeline } from './pipeline.js';
import type { RunRanges } from './run-entries.js';

/** The parts of a Follower that say where each run's entries are. */
interface FollowedLedger {
  path: string;
  fold: { position: Position };
  ranges: RunRanges;
}

export class RolloutLines {
  /** For each run whose line was emitted, the facts in that line that a later entry can change. */
  private readonly emittedFacts = new Map<string, string>();

  constructor(
    private readonly options: SelectionOptions & ScoringOptions,
    private readonly warn: (message: string) => void,
  ) {}

  /** The lines that are new, or that a retry, a receipt or a rescore has changed. */
  async *changedLines(
    fullSweep: Sweep,
    { path, fold: { position }, ranges }: FollowedLedger,
    isLast: boolean,
  ) {
    const due = this.collectDueRuns(fullSweep, isLast);
    if (due.size === 0) return;
    const pipeline = new Pipeline({ lines: rolloutByRun(this.options, due) }, { lines: fullSweep });
    const startOf = (run: string) => ranges.rangeOf(run).from ?? START;
    const remaining = new Set([...due].sort((a, b) => startOf(a).offset - startOf(b).offset));
    const nextStart = () => {
      const [first] = remaining;
      return first === undefined ? null : startOf(first);
    };
    const isWanted = ({ run, seq }: Entry) =>
      run !== null && due.has(run) && seq >= (ranges.rangeOf(run).since ?? 0);

    const source = await openSource(path);
    try {
      // Every line identifies its ledger by the ledger's first entry, so fold that entry first.
      for await (const { entries } of readLedger(source, {
        types: ['ledger.opened'],
        until: 0,
        threads: 1,
      })) {
        pipeline.push(entries);
      }
      const options = { types: pipeline.types, until: position.entries - 1, threads: 1 };
      // A retry can change the line of a much earlier run. Skip the entries between that run and
      // the next run that is due.
      for (let from = nextStart(); from;) {
        const batches = readLedger(source, { ...options, from });
        from = null;
        for await (const batch of batches) {
          const wanted = batch.entries.filter(isWanted);
          for await (const entries of withBlobLines(path, wanted, this.warn)) {
            const lines = pipeline.push(entries).map(({ row }): RunLines => row);
            for (const { run } of lines) remaining.delete(run);
            yield* lines;
          }
          const next = nextStart();
          if (next && next.offset <= batch.position.offset) continue;
          from = next;
          break;
        }
      }
    } finally {
      await source.file.close();
    }
  }

  private collectDueRuns(fullSweep: Sweep, isLast: boolean): Set<string> {
    const { sweep, scoring } = sweepUnderScoring(fullSweep, this.options);
    const isReady = (run: Run) => isLast || !awaitsVerdict(sweep, run, scoring);
    const proposers = proposerLabels(sweep, scoring);
    const due = new Set<string>();
    const prompts = new Map<string, string>();
    for (const run of runsWithLines(sweep, this.options).filter(isReady)) {
      const { task } = run.start;
      const facts = JSON.stringify([
        run.end?.status,
        run.cell?.run === run,
        verdictOf(run, scoring) && scoring,
        run.givenVerdict?.seq,
        agentSpend(run),
        sweep.plan.name,
        run.remeasured?.has(scoring) ? scoring : null,
        reimportFields(sweep, run, scoring),
        proposers.has(run.id) && [scoring, proposers.get(run.id)],
        getOrSet(prompts, task, () => sha256(sweep.tasks.get(task)?.prompt ?? '')),
      ]);
      if (this.emittedFacts.get(run.id) !== facts) due.add(run.id);
      this.emittedFacts.set(run.id, facts);
    }
    return due;
  }
}

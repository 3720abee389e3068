/**
 * Decides what each imported run adds to a sweep: a new run, missing details of a stored run, or
 * nothing. Throws if the run contradicts a stored one.
 */
import type { NewEvent } from '../../../ledgers/events/events.js';
import { sha256 } from '../../../ledgers/events/line.js';
import { groupBy } from '../../../projections/base/collections.js';
import { formatList } from '../../../projections/base/format.js';
import { foldIntoSweep } from '../../../projections/sweep/fold-sweep.js';
import {
  cellKey,
  isFinal,
  verdictOf,
  type Run,
  type Sweep,
} from '../../../projections/sweep/sweep.js';
import { redactedNameWarning, runEvents, zeroedReceipt } from '../../record/result.js';
import {
  findContradiction,
  missingDetails,
  runFactsOf,
  storedFactsOf,
} from '../../record/run-facts.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import type { ImportedRun } from '../base/importer.js';
import { CellAssigner } from './cell-assigner.js';
import { childChargeEvents } from './child-charges.js';
import { Provenance } from './provenance.js';
import { regradeEvents, wasMisread, type Regrade } from './regrade.js';

const MISSING_ORIGINAL_WARNING =
  'it regrades runs that the ledger lacks, so their cost is unknown until the originals are imported';

export interface RunChange {
  effect: 'added' | 'updated' | 'unchanged';
  run: string;
  events: NewEvent[];
  /** Set if the added run takes the place of a stored one, whose cost then no longer counts. */
  isReplacement?: boolean;
}

export class Reconciler {
  private readonly runsByCell: Map<string, Run[]>;
  private readonly fileNamesByDigest = new Map<string, string>();
  /**
   * Stored runs without a final status that a row of the current file has already matched. A second
   * matching row is a further attempt.
   */
  private claimed = new Set<Run>();
  private warnings = new Set<string>();
  private source = { sha256: '', bytes: 0 };
  private readonly cellAssigner: CellAssigner;
  private readonly provenance: Provenance;
  private readonly regrades: (Regrade & { change: RunChange })[] = [];

  /**
   * Updates `sweep` after each run, so that later rows and files are checked against earlier ones.
   */
  constructor(private readonly sweep: Sweep) {
    const attempts = [...sweep.runs.values()].filter(({ cell }) => cell !== null);
    this.runsByCell = groupBy(attempts, ({ start }) => cellKey(start));
    this.cellAssigner = new CellAssigner(sweep);
    this.provenance = new Provenance(sweep);
  }

  reconcile(
    file: InputFile,
    runs: readonly ImportedRun[],
  ): { changes: RunChange[]; warnings: string[] } {
    this.source = { sha256: file.sha256, bytes: file.bytes.length };
    this.fileNamesByDigest.set(this.source.sha256, file.name);
    this.claimed = new Set();
    this.warnings = new Set();
    const runWithSameBytes = [...this.sweep.runs.values()].find(
      ({ start }) => start.source?.sha256 === this.source.sha256,
    );
    const changes = runs.map((unassigned) => {
      const repeatChange = this.reconcileRepeat(unassigned);
      const incoming = repeatChange ? unassigned : this.withAssignedCell(unassigned);
      this.requireSameTags(incoming.file ?? file, incoming);
      const redacted = redactedNameWarning(incoming.start);
      if (redacted) this.warnings.add(redacted);
      const change = repeatChange ?? this.reconcileRun(incoming.file ?? file, incoming);
      const childCharges = childChargeEvents(this.sweep, change.run, incoming);
      if (childCharges.length > 0 && change.effect === 'unchanged') change.effect = 'updated';
      change.events.push(...childCharges);
      this.fold(change.events);
      const run = this.sweep.runs.get(change.run);
      if (run && !isFinal(run.end?.status)) this.claimed.add(run);
      if (run && change.effect === 'added') {
        const key = cellKey(incoming.start);
        this.runsByCell.set(key, this.runsByCell.get(key)?.concat(run) ?? [run]);
        this.provenance.indexRun(run);
      }
      return change;
    });
    this.addRegrades(changes.at(-1));
    if (
      runWithSameBytes &&
      file.bytes.length > 0 &&
      changes.some(({ effect, isReplacement }) => effect === 'added' && !isReplacement)
    ) {
      const { task, arm, seed } = runWithSameBytes.start;
      this.warnings.add(
        `the same bytes are already stored (as task ${task}, arm ${arm}, seed ${seed}), and now count twice`,
      );
    }
    return { changes, warnings: [...this.warnings, ...this.cellAssigner.takeWarnings()] };
  }

  private fold(events: readonly NewEvent[]): void {
    for (const { type, run, data } of events) {
      foldIntoSweep(this.sweep, { seq: 0, type, run, data }, 'none');
    }
  }

  /**
   * The change for a run that repeats a stored run's work under another id (an export, a cached
   * answer or a regrade), or null for any other run.
   */
  private reconcileRepeat(incoming: ImportedRun): RunChange | null {
    const original = this.provenance.findExportedRun(incoming);
    if (original) return { effect: 'unchanged', run: original.id, events: [] };
    const answered =
      incoming.copy === 'cached' &&
      this.provenance.finalRunAt(this.cellAssigner.preferredCell(incoming));
    const run = answered || this.provenance.findRegradeCounterpart(incoming);
    if (!run) {
      if (incoming.copy === 'regrade') this.warnings.add(MISSING_ORIGINAL_WARNING);
      return null;
    }
    // An original run that is imported after its regrade adds only its cost.
    if (!incoming.copy) {
      return this.fillInStoredRun(run, {
        ...incoming,
        verdict: null,
        end: run.end ?? incoming.end,
      });
    }
    const change: RunChange = { effect: 'unchanged', run: run.id, events: [] };
    if (!answered) {
      this.regrades.push({ id: incoming.id ?? '', change, run: run.id, verdict: incoming.verdict });
    }
    return change;
  }

  /**
   * Appends the new scoring's events to the `last` change, because the scoring covers all the runs
   * added before it.
   */
  private addRegrades(last: RunChange | undefined): void {
    const regrades = this.regrades.splice(0);
    const { scoring, events } = regradeEvents(this.sweep, regrades);
    if (!last || events.length === 0) return;
    this.fold(events);
    last.events = [...last.events, ...events];
    for (const { change } of regrades) change.effect = 'updated';
    const what = regrades.every(({ isRereading }) => isRereading)
      ? 'some stored results now read as scores, and are stored again'
      : 'its regrades are stored';
    this.warnings.add(
      `${what} as the scoring ${scoring}, which reports now use; --scoring original shows the first verdicts`,
    );
  }

  private withAssignedCell(incoming: ImportedRun): ImportedRun {
    const { start, id, content, settings, slot, aliases, copy, line, file } = incoming;
    const cell = this.cellAssigner.assignCell(incoming);
    const origin = file ? { sha256: file.sha256, bytes: file.bytes.length } : this.source;
    const source = {
      sha256: origin.sha256,
      bytes: origin.bytes,
      line,
      id,
      content,
      settings,
      slot,
      aliases,
      copy,
      task: cell.task === start.task ? undefined : start.task,
      arm: cell.arm === start.arm ? undefined : start.arm,
    };
    // Node 20 is several times slower to spread an object and then add keys to it.
    return { ...incoming, start: Object.assign({}, start, cell, { source }) };
  }

  /**
   * Refuses a second value for a task's `key=value` tag, because the task would then count in two
   * groups.
   */
  private requireSameTags(file: InputFile, { start: { task }, tags, line }: ImportedRun): void {
    if (tags.length === 0) return;
    const stored = [...(this.sweep.tasks.get(task)?.tags ?? [])];
    for (const tag of tags.filter((each) => each.includes('='))) {
      const storedValues = stored.filter((each) =>
        each.startsWith(tag.slice(0, tag.indexOf('=') + 1)),
      );
      if (
        storedValues.length === 0 ||
        storedValues.some((storedValue) => tags.includes(storedValue))
      ) {
        continue;
      }
      const problem = `task ${task} is tagged ${tag} here, and ${formatList(storedValues)} before`;
      throw problemAt(file, line, problem, 'Correct it, or leave tags unread with --map tags=');
    }
  }

  private findConflict(run: Run, incoming: ImportedRun): string | null {
    const [stored, now] = [run.start.source, incoming.start.source];
    // Without run ids, a file of output is one run, so a file with another digest is a different
    // run.
    const isDifferentRun =
      incoming.id === undefined
        ? incoming.output && stored?.sha256 !== now?.sha256
        : stored?.id !== incoming.id;
    const facts = runFactsOf(
      wasMisread(run, this.sweep.scoring, incoming) ? { ...incoming, verdict: null } : incoming,
    );
    return (
      findContradiction(storedFactsOf(this.sweep, run), facts) ??
      (isDifferentRun ? 'another output' : null)
    );
  }

  private reconcileRun(file: InputFile, incoming: ImportedRun): RunChange {
    const key = cellKey(incoming.start);
    const isFree = (run: Run) => incoming.id !== undefined || !this.claimed.has(run);
    const same = this.runsByCell
      .get(key)
      ?.findLast((run) => run.end && isFree(run) && this.findConflict(run, incoming) === null);
    if (same) return this.fillInStoredRun(same, incoming);

    const stored = this.sweep.cells.get(incoming.start)?.run ?? null;
    if (incoming.retries && incoming.retries === stored?.start.source?.id) {
      return this.addRun(incoming, stored);
    }
    if (
      stored &&
      this.isEarlierCopy(stored, file, incoming) &&
      !verdictOf(stored, this.sweep.scoring)
    ) {
      const change = this.addRun(incoming, stored);
      const events = [...change.events, zeroedReceipt(stored.id, change.run)];
      return { ...change, events, isReplacement: true };
    }
    const ungraded = stored?.end?.status === 'completed' && !verdictOf(stored, this.sweep.scoring);
    if (!stored || !isFinal(stored.end?.status) || (ungraded && !incoming.output)) {
      return this.addRun(incoming, stored);
    }
    // A failed attempt that is imported after its retry adds its spend, and does not change the
    // cell.
    if (incoming.slot && incoming.id !== stored.start.source?.id && !isFinal(incoming.end.status)) {
      return this.addRun(incoming, stored, 0);
    }
    throw this.contradictionError(file, incoming, stored);
  }

  /**
   * Whether the stored run is a prefix of this output, imported while the file was still being
   * written.
   */
  private isEarlierCopy(
    { start: { source } }: Run,
    file: InputFile,
    incoming: ImportedRun,
  ): boolean {
    if (!incoming.output || !source || source.bytes === 0 || source.id !== incoming.id) {
      return false;
    }
    return sha256(file.bytes.subarray(0, source.bytes)) === source.sha256;
  }

  private addRun(
    incoming: ImportedRun,
    stored: Run | null,
    attempt = (stored?.attempt ?? 0) + 1,
  ): RunChange {
    const run = `i-${sha256(`${attempt || (incoming.id ?? '')} ${cellKey(incoming.start)}`).slice(0, 16)}`;
    const corrected = this.runsByCell
      .get(cellKey(incoming.start))
      ?.find((each) => incoming.corrects && each.start.source?.id === incoming.corrects);
    const start = Object.assign(
      {},
      incoming.start,
      { attempt },
      corrected && { follows: corrected.id },
    );
    return { effect: 'added', run, events: runEvents(this.sweep, run, { ...incoming, start }) };
  }

  /** Adds the verdict, cost or tags that a stored run lacked. */
  private fillInStoredRun(run: Run, incoming: ImportedRun): RunChange {
    const events = missingDetails(this.sweep, run, incoming);
    if ((run.end?.wallSeconds ?? null) === null && runFactsOf(incoming).wallSeconds !== null) {
      this.warnings.add('a time cannot be added to a stored run, so it was left out');
    }
    const change: RunChange = {
      effect: events.length > 0 ? 'updated' : 'unchanged',
      run: run.id,
      events,
    };
    // A scoring keeps a run's first verdict, so a corrected verdict needs a new scoring.
    if (wasMisread(run, this.sweep.scoring, incoming)) {
      this.regrades.push({
        id: run.id,
        change,
        run: run.id,
        verdict: incoming.verdict,
        isRereading: true,
      });
    }
    return change;
  }

  private contradictionError(file: InputFile, incoming: ImportedRun, stored: Run): Error {
    const { task, arm, seed } = incoming.start;
    const { sha256: digest = '', line } = stored.start.source ?? {};
    const isSameFile = digest === incoming.start.source?.sha256 && line !== undefined;
    if (isSameFile && line === incoming.line && incoming.id === undefined) {
      const problem = `it was read in another way when this file was imported before (${this.findConflict(stored, incoming) ?? ''})`;
      return problemAt(file, line, problem, 'Import it into a new ledger.');
    }
    const other = isSameFile
      ? `line ${line}`
      : (this.fileNamesByDigest.get(digest) ?? 'the ledger');
    const seeds = this.sweep.cells.values().filter((cell) => cell.arm === arm);
    const nextFreeSeed = seeds.reduce((highest, cell) => Math.max(highest, cell.seed), 0) + 1;
    const problem = `task ${task}, arm ${arm}, seed ${seed} contradicts ${other} (${this.findConflict(stored, incoming) ?? ''})`;
    if (incoming.id !== undefined && incoming.id === stored.start.source?.id) {
      const hint = 'The same run is stored with another result. Import this into a new ledger.';
      return problemAt(file, incoming.line, problem, hint);
    }
    return problemAt(
      file,
      incoming.line,
      problem,
      isSameFile
        ? 'Remove one of the two, or name the column that tells them apart with --map seed=COLUMN or --map arm=COLUMN.'
        : `If the whole file is more repetitions, add --seed-offset ${nextFreeSeed}. If it is another arm, ` +
            'name it with --arm or --rename-arm OLD=NEW. If it corrects a stored row, import it into a new ledger.',
    );
  }
}

/** Fans entries out to any number of projections, each folded by an RxJS pipeline of its own. */
import { filter, scan, Subject } from 'rxjs';
import { IMPORT_EVENTS, type Entry } from '../ledgers/events/events.js';
import { SEAL } from '../ledgers/events/seal.js';
import { requireSupported } from '../ledgers/reading/reader.js';
import type { Projection, ReplayPosition } from '../projections/base/projection.js';
import { ImportGate } from './import-gate.js';

export type Projections = Record<string, Projection>;
export type Results<Named extends Projections> = {
  [Name in keyof Named]: ReturnType<Named[Name]['result']>;
};
export type RowOf<Each> = Each extends Projection<unknown, unknown, infer Row> ? Row : never;
/** A row, with the name of the projection that emitted it. */
export type EmittedRow<Named extends Projections> = {
  [Name in keyof Named]: { name: Name; row: RowOf<Named[Name]> };
}[keyof Named];

/**
 * `push` is synchronous, so the reader sets the pace. RxJS has no backpressure: if the reader
 * itself were the observable, a whole ledger would queue up in memory.
 */
export class Pipeline<Named extends Projections> {
  /** The event types that must be parsed. */
  readonly types: string[];
  private readonly entries = new Subject<Entry>();
  private readonly states = new Map<string, unknown>();
  private readonly failures: unknown[] = [];
  private rows: EmittedRow<Named>[] = [];

  constructor(
    private readonly projections: Named,
    prepared: Record<string, unknown> = {},
    private readonly gate = new ImportGate(),
  ) {
    const reads = Object.values(projections).flatMap((projection) => projection.reads);
    this.types = [...new Set([...reads, ...IMPORT_EVENTS, 'ledger.requires'])];

    for (const [name, projection] of Object.entries(projections)) {
      const types = new Set(projection.reads);
      const emit = (row: unknown) => this.rows.push({ name, row } as EmittedRow<Named>);
      this.states.set(name, projection.init(prepared[name]));
      this.entries
        .pipe(
          filter((entry) => types.has(entry.type) || (types.has('*') && entry.type !== SEAL)),
          scan((state, entry) => projection.fold(state, entry, emit), this.states.get(name)),
        )
        .subscribe({
          next: (state) => this.states.set(name, state),
          error: (error) => this.failures.push(error),
        });
    }
  }

  /**
   * Folds verified entries into every projection, and returns the rows that the projections
   * emitted.
   */
  push(entries: readonly Entry[]): EmittedRow<Named>[] {
    entries.forEach(requireSupported);
    for (const entry of this.gate.admit(entries)) this.entries.next(entry);
    if (this.failures.length > 0) throw this.failures[0];
    const { rows } = this;
    this.rows = [];
    return rows;
  }

  result<Name extends keyof Named & string>(name: Name, { head, entries }: ReplayPosition) {
    const result = this.projections[name]?.result(this.states.get(name), { head, entries });
    return result as Results<Named>[Name];
  }

  results(replayed: ReplayPosition): Results<Named> {
    const results = Object.keys(this.projections).map((name) => [
      name,
      this.result(name, replayed),
    ]);
    return Object.fromEntries(results) as Results<Named>;
  }

  get finishedImports(): Set<number> {
    return this.gate.finished;
  }

  get openImport(): string | null {
    return this.gate.openImport;
  }

  get warnings(): string[] {
    return this.gate.warnings;
  }
}

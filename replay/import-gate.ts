/**
 * Makes imports atomic: an import's entries are held back until its `import.finished` entry is
 * read.
 */
import { isType, type Entry } from '../ledgers/events/events.js';

export class ImportGate {
  /** The `seq` at which each finished import starts. */
  readonly finished = new Set<number>();
  /** `held` is null for an import whose entries pass at once. */
  private open: { start: Entry<'import.started'>; held: Entry[] | null } | null = null;
  /** The `seq` at which each import starts whose held entries were let through. */
  private readonly released: number[] = [];
  /** Imports that started but have not finished, as a map from file name to SHA-256. */
  private readonly unfinished = new Map<string, string>();

  /**
   * Given `knownFinished` from an earlier pass, the gate buffers nothing, so a large import takes no
   * memory. With `maxHeld`, an import of more entries is taken to finish, and the caller must look at
   * `hasReleasedUnfinished` in the end.
   */
  constructor(
    private readonly options: { knownFinished?: ReadonlySet<number>; maxHeld?: number } = {},
  ) {}

  /** Takes newly read entries, and returns the entries that can now be folded. */
  admit(entries: readonly Entry[]): Entry[] {
    const { knownFinished, maxHeld = Infinity } = this.options;
    const admitted: Entry[] = [];
    for (const entry of entries) {
      if (isType(entry, 'import.started')) {
        this.open = { start: entry, held: knownFinished?.has(entry.seq) ? null : [] };
        this.unfinished.set(entry.data.name, entry.data.sha256);
      }
      const { open } = this;
      if (!open?.held) admitted.push(entry);
      else if (!knownFinished) open.held.push(entry);

      if (open?.held && (entry.type === 'import.finished' || open.held.length > maxHeld)) {
        for (const held of open.held) admitted.push(held);
        this.released.push(open.start.seq);
        open.held = null;
      }
      if (open && entry.type === 'import.finished') {
        this.finished.add(open.start.seq);
        this.clearUnfinished(open.start.data);
      }
      if (entry.type === 'import.finished' || entry.type === 'import.abandoned') this.open = null;
    }
    return admitted;
  }

  /**
   * Matches by name or by digest, because the file may have grown or been renamed since the
   * interrupted attempt.
   */
  private clearUnfinished(finished: { name: string; sha256: string }): void {
    for (const [name, sha256] of this.unfinished) {
      if (name === finished.name || sha256 === finished.sha256) this.unfinished.delete(name);
    }
  }

  /** Whether entries were admitted that belong to an import which has not finished. */
  get hasReleasedUnfinished(): boolean {
    return this.released.some((seq) => !this.finished.has(seq));
  }

  /** The file whose import the entries so far end in the middle of, or null. */
  get openImport(): string | null {
    return this.open?.start.data.name ?? null;
  }

  get warnings(): string[] {
    return [...this.unfinished.keys()].map(
      (name) => `the import of ${name} is unfinished and is ignored; repeat it to complete it`,
    );
  }
}

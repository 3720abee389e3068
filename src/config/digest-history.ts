/**
 * What a ledger records about the files that commands name. A command keeps the digest that the
 * ledger has for it while those files are the same, whichever version worked that digest out.
 */
import { existsSync, statSync } from 'node:fs';
import { once } from 'es-toolkit';
import { ReplayError } from '../../ledgers/errors.js';
import type { EventData } from '../../ledgers/events/events.js';
import { isWithin } from '../../projections/agents/conduct/path-accesses.js';
import { getOrSet, groupBy } from '../../projections/base/collections.js';
import { defineProjection } from '../../projections/base/projection.js';
import { replayUnchecked } from '../../replay/replay.js';

export interface NamedFile {
  /** A script is never taken for the command's output. */
  isScript: boolean;
  /** Matched through a variable such as `$REPLAY_TASK`, so more may come as the sweep grows. */
  isOneOfMany: boolean;
}

export type StoredDigests = NonNullable<EventData<'runner.started'>['digests']>;
/** By path, relative to the sweep's folder. */
export type FileDigests = Map<string, NamedFile & { digest: string }>;

export interface DigestRecord {
  /** Identifies the command, apart from these files. */
  key: string;
  digest: string;
  files: Map<string, string>;
}

const storedDigests = defineProjection({
  reads: ['runner.started', 'scoring.started', 'file.written'],
  init: () => ({ stored: [] as StoredDigests[], hasVersion1: false }),
  fold(state, { type, data }) {
    if (type === 'file.written') state.stored.push({ commands: [], outputs: [data.path] });
    else if (data.digests) state.stored.push(data.digests);
    else state.hasVersion1 = true;
    return state;
  },
});

export class DigestHistory {
  /** Paths that a command has been seen to write. For a folder, that means adding files to it. */
  readonly outputs = new Set<string>();
  /** The places that each running command names. */
  readonly running = new Set<readonly string[]>();
  /** Files that differ from the latest record of their command. */
  readonly edited = new Set<string>();
  /** Files that a version 1 digest left out, and that are taken to be as they were then. */
  readonly assumedUnchanged = new Set<string>();
  private readonly records = new Map<string, DigestRecord[]>();
  private readonly inLedger = new Set<DigestRecord>();
  private readonly used = new Set<DigestRecord>();
  private hasVersion1 = false;
  private load = () => Promise.resolve();

  /** Names the ledger that is to be written, and then any whose results it may take over. */
  useLedgers(ledger: string | null, earlier: readonly string[] = []): void {
    this.load = once(() => this.read([ledger, ...earlier]));
  }

  /** This takes a pass over the ledger, so it waits until a command names a file that needs it. */
  loaded(): Promise<void> {
    return this.load();
  }

  private async read(ledgers: readonly (string | null)[]): Promise<void> {
    for (const [index, path] of ledgers.entries()) {
      if (this.hasVersion1 || path === null || !existsSync(path) || !statSync(path).isFile()) {
        continue;
      }
      try {
        const { stored, hasVersion1 } = (await replayUnchecked(path, { storedDigests }))
          .storedDigests;
        this.hasVersion1 = hasVersion1;
        for (const each of stored) this.restore(each, index === 0);
      } catch (error) {
        // The code that goes on to open this ledger reports the problem.
        if (!(error instanceof ReplayError)) throw error;
      }
    }
  }

  restore({ commands, outputs = [] }: StoredDigests, isInLedger = false): void {
    for (const path of outputs) this.outputs.add(path);
    for (const command of commands) {
      const files = new Map(command.files);
      for (const [key, digest] of command.digests) {
        const record = this.add({ key, digest, files });
        if (isInLedger) this.inLedger.add(record);
      }
    }
  }

  private add(record: DigestRecord): DigestRecord {
    getOrSet(this.records, record.key, () => []).push(record);
    return record;
  }

  /** The files that differ from the record, but for what commands write. */
  changedFiles(record: DigestRecord, files: FileDigests): string[] {
    const running = [...this.running].flat();
    return [...new Set([...record.files.keys(), ...files.keys()])].filter((path) => {
      const [before, now] = [record.files.get(path), files.get(path)];
      if (before === now?.digest || (before === undefined && now?.isOneOfMany)) return false;
      const isOutput =
        before === undefined
          ? [...this.outputs].some((output) => isWithin(path, output))
          : this.outputs.has(path);
      return now?.isScript ? true : !isOutput && !running.some((place) => isWithin(path, place));
    });
  }

  /** The record of a command with these files. `digests` has its digest in each version. */
  recordFor(key: string, files: FileDigests, digests: Record<1 | 2, string>): DigestRecord {
    const known = this.records.get(key) ?? [];
    // A later record of the same digest has more files, and replaces the earlier one.
    const current = [...new Map(known.map((record) => [record.digest, record])).values()];
    const match = current.find((record) => this.changedFiles(record, files).length === 0);
    const latest = known.at(-1);
    const keepsVersion1 = !latest && this.hasVersion1;
    if (keepsVersion1) for (const path of files.keys()) this.assumedUnchanged.add(path);
    if (latest && !match) {
      for (const path of this.changedFiles(latest, files)) this.edited.add(path);
    }

    const added = [...files].filter(([path]) => !match?.files.has(path));
    const record =
      match && !added.some(([, { isOneOfMany }]) => isOneOfMany)
        ? match
        : this.add({
            key,
            digest: match?.digest ?? digests[keepsVersion1 ? 1 : 2],
            files: new Map([
              ...(match?.files ?? []),
              ...added.map(([path, { digest }]) => [path, digest] as const),
            ]),
          });
    this.used.add(record);
    return record;
  }

  /** Whether a file in use would go unprotected if nothing more were written to the ledger. */
  hasUnrecordedFiles(): boolean {
    return [...this.used].some((record) => record.files.size > 0 && !this.inLedger.has(record));
  }

  /** The records in use: all of them for a worker, or those that the ledger lacks. */
  toStored(which: 'all' | 'new'): StoredDigests {
    const records = [...this.used].filter((each) => which === 'all' || !this.inLedger.has(each));
    const groups = [...groupBy(records, ({ files }) => JSON.stringify([...files])).values()];
    return {
      commands: groups.map((group) => ({
        files: [...(group[0]?.files ?? [])],
        digests: group.map(({ key, digest }) => [key, digest]),
      })),
      ...(this.outputs.size > 0 && { outputs: [...this.outputs] }),
    };
  }
}

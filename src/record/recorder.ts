/** Lets any harness append results and raw events. Anything with an id can safely be sent again. */
import { badInput, fileError, messageOf, ReplayError } from '../../ledgers/errors.js';
import { isObject, isType, type NewEvent } from '../../ledgers/events/events.js';
import { redactor } from '../../ledgers/events/redact.js';
import { schemaProblem } from '../../ledgers/events/schema-problem.js';
import { readLedger } from '../../ledgers/reading/reader.js';
import { openSource } from '../../ledgers/reading/source.js';
import { encodeOutput } from '../../ledgers/writing/encode-output.js';
import { encodeEvent, type EncodedEvent, type Writer } from '../../ledgers/writing/writer.js';
import { defineProjection } from '../../projections/base/projection.js';
import { foldIntoSweep, wholeSweep } from '../../projections/sweep/fold-sweep.js';
import type { Sweep } from '../../projections/sweep/sweep.js';
import { Pipeline } from '../../replay/pipeline.js';
import { DuplicateIndex } from './duplicate-index.js';
import { ImportedResults } from './imported-results.js';
import type { Acknowledgement, Ledger } from './ledger.js';
import { openAndFold, type WriteOptions } from './open-and-fold.js';
import { checkRawEvent, rawEventSchema, startWarning, type RawEvent } from './raw-event.js';
import { parseOutputLine } from './raw-output.js';
import { currentScoring, recordOf, resultSchema, type Result } from './result.js';
import { findPartialRuns, resultEvents } from './stage-result.js';

interface StagedAppend {
  /** Empty for a duplicate. */
  events: EncodedEvent[];
  run: string | null;
  warning?: string;
}

const duplicatesProjection = defineProjection({
  reads: ['*'] as string[],
  init: () => new DuplicateIndex(),
  fold(index, entry) {
    index.add(entry);
    return index;
  },
});

/** Copies the input, because the caller may change its object while the append is queued. */
function snapshot(input: unknown): unknown {
  try {
    return structuredClone(input);
  } catch (error) {
    throw badInput(`it is not JSON (${messageOf(error)})`);
  }
}

export class Recorder implements Ledger {
  private readonly redact = redactor(process.env);
  private readonly partialRuns: Map<string, string>;
  /** Runs that were stored before this recorder opened, and whose output it has not read yet. */
  private readonly earlierRuns: Set<string>;
  private readonly imported: ImportedResults;
  private staging: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly writer: Writer,
    private readonly sweep: Sweep,
    private readonly duplicates: DuplicateIndex,
  ) {
    this.partialRuns = findPartialRuns(sweep);
    this.imported = new ImportedResults(sweep);
    this.earlierRuns = new Set(sweep.runs.keys());
  }

  static async open(path: string, options: WriteOptions): Promise<Recorder> {
    const pipeline = new Pipeline({
      sweep: wholeSweep,
      seen: duplicatesProjection,
    });
    const { writer, folded } = await openAndFold(path, pipeline, options);
    return new Recorder(writer, folded.sweep, folded.seen);
  }

  /** `inputLine` is the text that `given` was parsed from, if any. */
  async append(given: unknown, inputLine?: string): Promise<Acknowledgement> {
    const input = inputLine === undefined ? snapshot(given) : given;
    const queued = this.staging.then(async () =>
      this.commit(input, await this.stage(input, inputLine)),
    );
    this.staging = queued.catch(() => undefined);
    const { synced, acknowledgement } = await queued.catch((error: unknown) => {
      const failure = fileError(error, `write to ${this.writer.path}.blobs`);
      throw failure === error ? error : new ReplayError('write-failed', messageOf(failure));
    });
    await synced;
    return acknowledgement;
  }

  async close(): Promise<void> {
    await this.staging;
    await this.writer.close();
  }

  /** A duplicate waits for the sync too, since its first copy may still be queued. */
  private commit(input: unknown, { events, run, warning }: StagedAppend) {
    const { entries, synced } = this.writer.append(events);
    for (const entry of entries) {
      foldIntoSweep(this.sweep, entry);
      this.duplicates.add(entry);
    }
    const { entries: count, head } = this.writer.tip;
    const id = (input as RawEvent).id ?? null;
    const acknowledgement = { id, duplicate: events.length === 0, run, seq: count - 1, head };
    return { synced, acknowledgement: warning ? { ...acknowledgement, warning } : acknowledgement };
  }

  private async stage(input: unknown, inputLine?: string): Promise<StagedAppend> {
    if (!isObject(input)) throw badInput('expected a JSON object');
    const isEvent = 'type' in input && !('task' in input && 'arm' in input);
    // Python harnesses send null for an omitted key. Null is meaningful only for `pass` and
    // `score`.
    const given = Object.fromEntries(
      Object.entries(input).filter(
        ([key, value]) => value !== null || key === 'pass' || key === 'score',
      ),
    );
    const problem = schemaProblem(isEvent ? rawEventSchema : resultSchema, given);
    if (problem !== null) {
      throw badInput(
        problem,
        'A line is a result {id, task, arm, seed, pass} or an event {type, run, data}.',
      );
    }
    if (!isEvent) return this.stageResult(given as Result);

    const event = await this.encodeRawEvent(given as RawEvent, inputLine);
    return (
      this.checkDuplicate(event) ?? {
        events: [event],
        run: event.run,
        warning: checkRawEvent(this.sweep, event),
      }
    );
  }

  private stageResult(result: Result): StagedAppend {
    const prepared = resultEvents(this.sweep, this.partialRuns, result);
    const events = prepared.events.map((event) => encodeEvent(event, this.redact));
    const start = events.find((event) => isType(event, 'run.started'));
    const end = events.at(-1);
    const warning = (start && startWarning(this.sweep, start.data)) ?? prepared.warning;
    return (
      (end && this.checkDuplicate(end)) ??
      this.checkImported(result) ?? { events, run: end?.run ?? null, warning }
    );
  }

  private checkImported(result: Result): StagedAppend | undefined {
    const same = this.imported.match(String(result.id), recordOf(result));
    return (
      same && {
        events: same.events.map((event) => encodeEvent(event, this.redact)),
        run: same.run,
        warning: `an import has stored this result as run ${same.run}, so it counts once`,
      }
    );
  }

  private checkDuplicate(event: NewEvent): StagedAppend | undefined {
    const { by, same, run = null } = this.duplicates.find(event) ?? {};
    if (same) return { events: [], run };
    if (by === 'id') {
      return {
        events: [],
        run,
        warning: `the id ${String(event.data.appendId)} is stored with other content, which stands`,
      };
    }
    if (by === 'place' && isType(event, 'stream.event')) {
      throw badInput(
        `run ${run ?? ''} already has another line ${event.data.n}`,
        'Number all the lines of a run together, whatever their fd.',
      );
    }
    return undefined;
  }

  private async encodeRawEvent(
    { id, type, run = null, data = {} }: RawEvent,
    inputLine?: string,
  ): Promise<EncodedEvent> {
    const labels = id === undefined ? {} : { appendId: String(id) };
    if (type !== 'stream.event' || run === null) {
      const defaults = type === 'verdict' ? currentScoring(this.sweep) : {};
      return encodeEvent({ type, run, data: { ...defaults, ...data, ...labels } }, this.redact);
    }
    if (this.earlierRuns.has(run)) await this.readEarlierOutput();
    const { n = this.duplicates.nextLine(run), ...line } = parseOutputLine(run, data, inputLine);
    return encodeOutput(this.writer.path, run, { ...line, ...labels, n }, this.redact);
  }

  /** Output is most of a ledger, so it is parsed only for a harness that resumes a stream. */
  private async readEarlierOutput(): Promise<void> {
    const source = await openSource(this.writer.path);
    try {
      for await (const { entries } of readLedger(source, { types: ['stream.event'] })) {
        for (const entry of entries) this.duplicates.add(entry);
      }
      this.earlierRuns.clear();
    } finally {
      await source.file.close();
    }
  }
}

/** Opens a ledger for appending, and creates it if necessary. The lock is held until `close`. */
export function openLedger(path: string, options: WriteOptions = {}): Promise<Ledger> {
  return Recorder.open(path, options);
}

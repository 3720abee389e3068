/** Lets any harness append results and raw events. Anything with an id can safely be sent again. */
import { badInput, fileError, messageOf, ReplayError } from '../../ledgers/errors.js';
import { isObject, isType, type NewEvent } from '../../ledgers/events/events.js';
import { redactor, redactValue } from '../../ledgers/events/redact.js';
import { schemaProblem } from '../../ledgers/events/schema-problem.js';
import {
  cellLookupKey,
  idLookupKey,
  lookupKeysOf,
  runLookupKey,
} from '../../ledgers/reading/lookup-keys.js';
import { readLedger } from '../../ledgers/reading/reader.js';
import { openSource } from '../../ledgers/reading/source.js';
import { encodeOutput } from '../../ledgers/writing/encode-output.js';
import { encodeEvent, type EncodedEvent, type Writer } from '../../ledgers/writing/writer.js';
import { DuplicateIndex } from './duplicate-index.js';
import type { Acknowledgement, Ledger } from './ledger.js';
import type { WriteOptions } from './open-and-fold.js';
import { checkRawEvent, rawEventSchema, startWarning, type RawEvent } from './raw-event.js';
import { parseOutputLine } from './raw-output.js';
import { currentScoring, recordOf, resultSchema, type Result } from './result.js';
import { resultEvents, runPrefixOf } from './stage-result.js';
import { StoredSweep, type KnownSweep } from './stored-sweep.js';

interface StagedAppend {
  /** Empty for a duplicate. */
  events: EncodedEvent[];
  run: string | null;
  warning?: string;
}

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
  private readonly writer: Writer;
  /** The output lines that this recorder has appended, and the stored ones once they are needed. */
  private readonly output = new DuplicateIndex();
  private hasReadOutput = false;
  private staging: Promise<unknown> = Promise.resolve();

  private constructor(private readonly stored: StoredSweep) {
    this.writer = stored.writer;
  }

  static async open(path: string, options: WriteOptions): Promise<Recorder> {
    return new Recorder(await StoredSweep.open(path, options));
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
    await this.stored.close();
  }

  /** A duplicate waits for the sync too, since its first copy may still be queued. */
  private commit(input: unknown, { events, run, warning }: StagedAppend) {
    const { entries, synced } = this.writer.append(events);
    for (const entry of entries) {
      if (entry.type === 'stream.event') this.output.add(entry);
      else this.stored.add(entry);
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
    return isEvent
      ? this.stageEvent(given as RawEvent, inputLine)
      : this.stageResult(given as Result);
  }

  private async stageEvent(given: RawEvent, inputLine?: string): Promise<StagedAppend> {
    const { stored } = this;
    const ofRun = await stored.lookUp([runLookupKey(given.run ?? '')]);
    const event = await this.encodeRawEvent(ofRun, given, inputLine);
    // A plan is checked against every arm.
    const known = await (event.type === 'sweep.planned'
      ? stored.whole()
      : stored.lookUp(event.type === 'stream.event' ? [] : lookupKeysOf(event)));
    return (
      this.checkDuplicate(known, event) ?? {
        events: [event],
        run: event.run,
        warning: checkRawEvent(known.sweep, event),
      }
    );
  }

  private async stageResult(result: Result): Promise<StagedAppend> {
    const cell = { task: String(result.task), arm: String(result.arm), seed: result.seed ?? 0 };
    const known = await this.stored.lookUp([
      runLookupKey(runPrefixOf(result)),
      idLookupKey(this.redact(String(result.id))),
      // An imported run is matched by the names as they are given, and the rest as they are stored.
      ...[cell, redactValue(cell, this.redact)].map(cellLookupKey),
    ]);
    const prepared = resultEvents(known.sweep, known.partialRuns, result);
    const events = prepared.events.map((event) => encodeEvent(event, this.redact));
    const start = events.find((event) => isType(event, 'run.started'));
    const end = events.at(-1);
    const warning = (start && startWarning(known.sweep, start.data)) ?? prepared.warning;
    return (
      (end && this.checkDuplicate(known, end)) ??
      this.checkImported(known, result) ?? { events, run: end?.run ?? null, warning }
    );
  }

  private checkImported({ imported }: KnownSweep, result: Result): StagedAppend | undefined {
    const same = imported.match(String(result.id), recordOf(result));
    return (
      same && {
        events: same.events.map((event) => encodeEvent(event, this.redact)),
        run: same.run,
        warning: `an import has stored this result as run ${same.run}, so it counts once`,
      }
    );
  }

  private checkDuplicate(known: KnownSweep, event: NewEvent): StagedAppend | undefined {
    const index = event.type === 'stream.event' ? this.output : known.duplicates;
    const { by, same, run = null } = index.find(event) ?? {};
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
    { sweep, earlierRuns }: KnownSweep,
    { id, type, run = null, data = {} }: RawEvent,
    inputLine?: string,
  ): Promise<EncodedEvent> {
    const labels = id === undefined ? {} : { appendId: String(id) };
    if (type !== 'stream.event' || run === null) {
      const defaults = type === 'verdict' ? currentScoring(sweep) : {};
      return encodeEvent({ type, run, data: { ...defaults, ...data, ...labels } }, this.redact);
    }
    if (!this.hasReadOutput && earlierRuns.has(run)) await this.readEarlierOutput();
    const { n = this.output.nextLine(run), ...line } = parseOutputLine(run, data, inputLine);
    return encodeOutput(this.writer.path, run, { ...line, ...labels, n }, this.redact);
  }

  /** Output is most of a ledger, so it is parsed only for a harness that resumes a stream. */
  private async readEarlierOutput(): Promise<void> {
    const source = await openSource(this.writer.path);
    try {
      for await (const { entries } of readLedger(source, { types: ['stream.event'] })) {
        for (const entry of entries) this.output.add(entry);
      }
      this.hasReadOutput = true;
    } finally {
      await source.file.close();
    }
  }
}

/** Opens a ledger for appending, and creates it if necessary. The lock is held until `close`. */
export function openLedger(path: string, options: WriteOptions = {}): Promise<Ledger> {
  return Recorder.open(path, options);
}

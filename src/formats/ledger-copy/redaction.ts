/**
 * Removes texts from a ledger's entries and blobs. It takes two passes, because an entry may depend on
 * later ones: a run's start says which of its parts were redacted.
 */
import { isEqual, sumBy } from 'es-toolkit';
import { putBlob } from '../../../ledgers/blobs.js';
import { badInput, type ReplayError } from '../../../ledgers/errors.js';
import {
  blobsOf,
  eventSchemas,
  isEventType,
  isObject,
  isType,
  type Entry,
  type NewEvent,
} from '../../../ledgers/events/events.js';
import { inlineForm, MAX_INLINE_BYTES } from '../../../ledgers/events/output-line.js';
import { encodeOutputForm } from '../../../ledgers/writing/encode-output.js';
import { getOrSet } from '../../../projections/base/collections.js';
import { isWithheld, WITHHELD, type EvidencePart } from '../../../projections/sweep/copies.js';
import { readLineBytes } from '../../../replay/run-entries.js';
import { digestOf } from '../../config/local-files.js';
import { withData, type CopiedEntry } from './entries.js';
import { BlobRedactor } from './redact-blobs.js';
import { OutputRedactor } from './redact-output.js';
import type { TextFinder } from './text-finder.js';

const DIGEST = /^(\w+:)?[0-9a-f]{64}$/;
/** A shorter text that occurs in a digest is there by chance. */
const MIN_TEXT_IN_DIGEST = 12;
const WITH_WORKSPACES = ['run.finished', 'workspace.stored', 'generation.opened'];
/** The fields of an identity that digest short settings, which the ledger does not hold to search. */
const SETTINGS = /^(env\.|mcp\.|(argv|args|wrap|vars)$)/;
const PROMPTS = /^(prompt|instructions)$/;
const FILES = /^(workspace|setup|files|skills|placeboFiles)/;

export function cannotRedact(why: string): ReplayError {
  return badInput(
    `nothing was written, because ${why}`,
    'A text to redact may also be a word or figure that the ledger itself needs. Give a longer one.',
  );
}

const wouldChangeFormat = (type: string) => cannotRedact(`its ${type} entries would be damaged`);

function countValues(value: unknown): number {
  return typeof value === 'object' && value !== null ? sumBy(Object.values(value), countValues) : 1;
}

/** A fenced result holds an event of another type. */
function unfenced(entry: Entry): NewEvent {
  return isType(entry, 'result.fenced') ? { ...entry.data, run: entry.run } : entry;
}

/**
 * `birth` holds the machine's random boot id. Without that, nobody can rebuild the source's lines
 * around a guess and compare their hashes with the source's head.
 */
function withoutBootId<Holder extends { process?: object }>(holder: Holder): Holder {
  return { ...holder, process: holder.process && { ...holder.process, birth: null } };
}

export class Redaction {
  /** Whether any entry or blob holds a text. */
  isFound = false;
  readonly blobs: BlobRedactor;
  /** By run. */
  readonly parts = new Map<string, Set<EvidencePart>>();
  private readonly output: OutputRedactor;
  private readonly redactedRunIds = new Set<string>();
  private readonly tasksWithRedactedPrompt = new Set<string>();
  private readonly withheld = new Map<string, string>();
  private hasRedactedStart = false;

  constructor(
    readonly finder: TextFinder,
    private readonly source: string,
    private readonly copy: string,
  ) {
    this.blobs = new BlobRedactor(finder, source, copy);
    this.output = new OutputRedactor(finder);
  }

  /** The first pass. It stores the blobs that change. */
  async search(entry: Entry): Promise<void> {
    const { type, run, seq } = entry;
    if (run !== null && this.holdsText(run)) this.redactedRunIds.add(run);
    if (isType(entry, 'stream.event')) {
      const line = await readLineBytes(this.source, entry.data);
      if (this.output.search(run ?? '', seq, entry.data.fd, line)) this.note(run, 'output');
      this.holdsText(entry.data.appendId);
      return;
    }
    this.holdsText([type, entry.data]);
    for (const blob of blobsOf(entry)) {
      if (!(await this.blobs.redact(blob, WITH_WORKSPACES.includes(unfenced(entry).type)))) {
        continue;
      }
      this.isFound = true;
      if (type === 'run.finished') this.note(run, 'workspace');
      if (type === 'workspace.stored') this.hasRedactedStart = true;
    }
    if (isType(entry, 'sweep.planned')) {
      for (const { id, prompt } of entry.data.tasks) {
        if (this.holdsText(prompt)) this.tasksWithRedactedPrompt.add(id);
      }
    } else if (isType(entry, 'run.started')) {
      const { prompt, task, workspace } = entry.data;
      if (this.holdsText(prompt)) this.tasksWithRedactedPrompt.add(task);
      if (prompt ? this.holdsText(prompt) : this.tasksWithRedactedPrompt.has(task)) {
        this.note(run, 'prompt');
      }
      // Files that name the workspace's path work only if the path is known.
      if (this.holdsText(workspace)) this.note(run, 'workspace');
    } else if (isType(entry, 'run.finished') || isType(entry, 'run.remeasured')) {
      const { answer, uses } = isType(entry, 'run.finished') ? entry.data : entry.data.end;
      if (this.holdsText(answer)) this.note(run, 'answer');
      if (this.holdsText(uses)) this.note(run, 'output');
      this.output.endRun(run ?? '');
    }
  }

  /** The second pass. */
  async rewrite(entry: CopiedEntry): Promise<CopiedEntry> {
    const run = this.redactValue(entry.run);
    if (!isType(entry, 'stream.event')) {
      const type = this.finder.redactText(entry.type).replace(/[[\]]/g, '');
      if (isEventType(entry.type) && type !== entry.type) throw wouldChangeFormat(entry.type);
      const data = this.redactData(entry.type, this.withoutDigests(entry));
      return withData({ ...entry, type, run }, data);
    }
    const { fd, n, eol, appendId, blob } = entry.data as typeof entry.data & { appendId?: string };
    const stored = await readLineBytes(this.source, entry.data);
    const line = this.parts.get(entry.run ?? '')?.has('output')
      ? this.output.redact(entry.seq, stored)
      : stored;
    const form =
      blob !== undefined || line.length > MAX_INLINE_BYTES
        ? { blob: await putBlob(this.copy, line) }
        : inlineForm(line);
    const labels = { fd, n, eol, appendId: this.redactValue(appendId) };
    return { ...entry, ...encodeOutputForm(run ?? '', labels, form) };
  }

  /** Throws if that would rename a field of the format, which a reader would then skip in silence. */
  redactData<Data extends object>(type: string, data: Data): Data {
    const redacted = this.redactValue(data);
    if (isEventType(type) && !isEqual(redacted, data)) {
      const knownFields = (each: object) => countValues(eventSchemas[type].safeParse(each).data);
      if (knownFields(redacted) !== knownFields(data)) throw wouldChangeFormat(type);
    }
    return redacted;
  }

  /** Redacts strings, keys and numbers, and gives each changed blob its new name. */
  private redactValue<Value>(value: Value): Value {
    if (typeof value === 'string') return this.redactString(value) as Value;
    if (typeof value === 'number' && this.finder.texts.includes(String(value))) {
      return this.redactString(String(value)) as Value;
    }
    if (Array.isArray(value)) return value.map((item: unknown) => this.redactValue(item)) as Value;
    if (!isObject(value)) return value;
    const fields = Object.entries(value).map((field) => this.redactValue(field));
    return Object.fromEntries(fields) as Value;
  }

  private redactString(text: string): string {
    const { finder } = this;
    if (DIGEST.test(text)) {
      const isText = finder.texts.some(
        (each) => each.length >= MIN_TEXT_IN_DIGEST && text.includes(each),
      );
      if (!isText) return this.blobs.names.get(text) ?? text;
    }
    const redacted = finder.redactText(text);
    // A run's id may not hold brackets, and other entries must still name the run.
    return this.redactedRunIds.has(text) ? redacted.replace(/[[\]]/g, '') : redacted;
  }

  private holdsText(value: unknown): boolean {
    const isHeld = JSON.stringify(this.redactValue(value)) !== JSON.stringify(value);
    this.isFound ||= isHeld;
    return isHeld;
  }

  private note(run: string | null, part: EvidencePart): void {
    this.isFound = true;
    getOrSet(this.parts, run ?? '', () => new Set()).add(part);
  }

  /** Equal digests stay equal, so that a plan still shows whether an arm was changed. */
  private withhold(digest: string): string {
    return getOrSet(this.withheld, digest, () => `${WITHHELD}${this.withheld.size + 1}`);
  }

  private withoutIdentity<Holder extends { identity?: Record<string, string> }>(holder: Holder) {
    const mayTell = ([field, digest]: [string, string]) =>
      isWithheld(digest) ||
      SETTINGS.test(field) ||
      (PROMPTS.test(field) && this.tasksWithRedactedPrompt.size > 0) ||
      (FILES.test(field) && this.hasRedactedStart) ||
      this.holdsText(field) ||
      this.finder.texts.some((text) => digest.endsWith(digestOf(text)));
    const fields = Object.entries(holder.identity ?? {}).map(
      (each) => [each[0], mayTell(each) ? this.withhold(each[1]) : each[1]] as const,
    );
    return { ...holder, identity: holder.identity && Object.fromEntries(fields) };
  }

  /** The entry's data, less the digests against which a guess of a text could be tested. */
  private withoutDigests(entry: Entry): object {
    const parts = this.parts.get(entry.run ?? '');
    if (isType(entry, 'sweep.planned')) {
      const { tasks, arms } = entry.data;
      return {
        ...entry.data,
        tasks: tasks.map((task) => this.withoutIdentity(task)),
        arms: arms.map((arm) => this.withoutIdentity(arm)),
      };
    }
    if (isType(entry, 'loop.planned')) {
      const { seats, analyst } = entry.data;
      return {
        ...entry.data,
        seats: seats.map((seat) => this.withoutIdentity(seat)),
        analyst: analyst && this.withoutIdentity(analyst),
        digests: {},
      };
    }
    if (isType(entry, 'shot.checked') && entry.data.proposal) {
      const { proposal } = entry.data;
      const key = this.withhold(proposal.key);
      return { ...entry.data, proposal: { ...this.withoutIdentity(proposal), key } };
    }
    // Without its key, a redacted layer is also never taken for the start of a new run.
    const isKeyTelling =
      (isType(entry, 'workspace.stored') &&
        this.blobs.names.get(entry.data.blob) !== entry.data.blob) ||
      (isType(entry, 'grader.finished') && parts !== undefined);
    if (isKeyTelling) return { ...entry.data, key: this.withhold(entry.data.key) };
    if (isType(entry, 'premises.checked') && this.isStartOrTestRedacted(entry)) {
      return { key: this.withhold(entry.data.key), task: entry.data.task };
    }
    if (isType(entry, 'runner.started')) return withoutBootId(entry.data);
    if (isType(entry, 'scoring.started') && entry.data.worker) {
      return { ...entry.data, worker: withoutBootId(entry.data.worker) };
    }
    if (isType(entry, 'run.started') && parts) {
      const { source, redacted = [] } = entry.data;
      return {
        ...entry.data,
        redacted: [...new Set([...redacted, ...parts])],
        source: source && parts.has('prompt') ? { ...source, content: undefined } : source,
      };
    }
    return entry.data;
  }

  /** Such premises are checked again when they are needed. A test's redacted name would never pass. */
  private isStartOrTestRedacted({ data }: Entry<'premises.checked'>): boolean {
    return this.hasRedactedStart || this.tasksWithRedactedPrompt.size > 0 || this.holdsText(data);
  }
}

/** Turns a run's output into texts as it is read, so that output of any size can be searched. */
import type { Reader } from '../agents/agent.js';
import { ByteBudget, estimateBytes, TRUNCATION_MARK } from '../agents/byte-budget.js';
import { text as asText } from '../agents/fields.js';
import { createReader } from '../agents/index.js';
import type { StoredLine } from '../agents/output.js';
import { eventsIn } from '../agents/transcript.js';
import { streamOf, type Run } from '../sweep/sweep.js';
import type { Place } from './query.js';
import {
  decodeJsonLines,
  endTexts,
  placesInOutput,
  recorded,
  turnTexts,
  withoutPrompt,
  type RunText,
} from './texts.js';

const BLOCK_CHARACTERS = 2 ** 20;
/** A longer line is searched in pieces. */
const MAX_LINE_CHARACTERS = 2 ** 24;

/** Gathers pieces of text into blocks of whole lines. */
export class LineBlocks {
  private text = '';
  /** Where the last whole line of `text` ends. */
  private end = 0;

  /** Returns a block once there is enough text for one, and otherwise an empty string. */
  add(piece: string): string {
    const lineFeed = piece.lastIndexOf('\n');
    if (lineFeed >= 0) this.end = this.text.length + lineFeed + 1;
    this.text += piece;
    if (this.end < BLOCK_CHARACTERS) {
      return this.text.length > MAX_LINE_CHARACTERS ? this.rest() : '';
    }
    const block = this.text.slice(0, this.end);
    [this.text, this.end] = [this.text.slice(this.end), 0];
    return block;
  }

  rest(): string {
    const { text } = this;
    [this.text, this.end] = ['', 0];
    return text;
  }
}

/** A reader that holds this much is emptied. Its size is measured after each quarter of that. */
const READER_BYTES = 8e6;
/** How long a full reader waits for a tool to end, which is where no message or call is split. */
const MAX_WAITING_LINES = 1000;

/** Reads an agent's events, and starts a new reader whenever the transcript has grown large. */
class TranscriptParts {
  private unmeasured = 0;
  /** Null until the reader is full. */
  private waitingLines: number | null = null;
  private wasToolRunning = false;
  private isFirstPart = true;

  constructor(
    private reader: Reader,
    private readonly newReader: () => Reader | undefined,
  ) {}

  /** Returns the part of the transcript that this line completes, if any. */
  read(events: ReturnType<typeof eventsIn>, characters: number) {
    for (const event of events) this.reader.stdout(event);
    if (!this.isAtEndOfPart(characters)) return [];
    const { transcript } = this.finish(null);
    this.reader = this.newReader() ?? this.reader;
    [this.waitingLines, this.wasToolRunning] = [null, false];
    return transcript;
  }

  finish(exitCode: number | null) {
    const reading = this.reader.finish(exitCode);
    if (!this.isFirstPart) return reading;
    this.isFirstPart = false;
    return { ...reading, transcript: withoutPrompt(reading.transcript) };
  }

  private isAtEndOfPart(characters: number): boolean {
    if ((this.unmeasured += characters) >= READER_BYTES / 4) {
      this.unmeasured = 0;
      const bytes = estimateBytes(this.reader, new Set());
      if (bytes > 2 * READER_BYTES) return true;
      if (bytes > READER_BYTES) this.waitingLines ??= 0;
    }
    if (this.waitingLines === null) return false;
    const { toolRunning } = this.reader.activity();
    const hasToolEnded = this.wasToolRunning && !toolRunning;
    this.wasToolRunning = toolRunning;
    return hasToolEnded || ++this.waitingLines > MAX_WAITING_LINES;
  }
}

function isReportToRunner(line: StoredLine): boolean {
  return (
    line.text.includes('"replay.') &&
    asText(eventsIn(line)[0]?.type)?.startsWith('replay.') === true
  );
}

export class OutputTexts {
  private readonly transcript: TranscriptParts | undefined;
  /** What is not an event of the agent's: all of a `command` agent's stdout. */
  private readonly stdout = new LineBlocks();
  private readonly stderr = new LineBlocks();
  private readonly searchesAnswer: boolean;
  /** The runner takes a `command` agent's stdout as its answer, and stores only the ends of a long one. */
  private readonly isStdoutTheAnswer: boolean;
  private hasOutput = false;

  constructor(
    private readonly run: Run,
    places: readonly Place[],
  ) {
    const newReader = () => createReader(streamOf(run), new ByteBudget(Infinity));
    const reader = newReader();
    this.transcript = reader && new TranscriptParts(reader, newReader);
    this.searchesAnswer = places.includes('answer');
    this.isStdoutTheAnswer =
      this.searchesAnswer &&
      !reader &&
      Boolean(run.start.runner) &&
      run.end?.status === 'completed';
  }

  *read(line: StoredLine): Generator<RunText> {
    this.hasOutput = true;
    const events = this.transcript && line.fd === 1 ? eventsIn(line) : [];
    if (this.transcript && events.length > 0) {
      yield* turnTexts(this.transcript.read(events, line.text.length));
    } else if (!isReportToRunner(line)) {
      const blocks = line.fd === 1 ? this.stdout : this.stderr;
      yield* this.blockTexts(
        line.fd,
        blocks.add(line.eol === false ? line.text : `${line.text}\n`),
      );
    }
  }

  *finish(storedAnswer: string | null): Generator<RunText> {
    const { run, hasOutput } = this;
    const reading = this.transcript?.finish(run.end?.exitCode ?? null);
    const answer = storedAnswer?.includes(TRUNCATION_MARK)
      ? (reading?.answer ?? storedAnswer)
      : storedAnswer;
    const shownAnswer = this.searchesAnswer ? answer : null;
    yield* placesInOutput(run, hasOutput).map(recorded);
    yield* turnTexts(reading?.transcript ?? [], shownAnswer);
    const stdout = this.stdout.rest();
    if (this.isStdoutTheAnswer || stdout.trim() !== shownAnswer?.trim()) {
      yield* this.blockTexts(1, stdout);
    }
    yield* this.blockTexts(2, this.stderr.rest());
    yield* endTexts(run, this.isStdoutTheAnswer && hasOutput ? null : answer, hasOutput);
  }

  private *blockTexts(fd: number, block: string): Generator<RunText> {
    if (block === '') return;
    const text = decodeJsonLines(block);
    if (fd === 1 && this.isStdoutTheAnswer) yield { place: 'answer', part: null, text };
    else yield { place: 'transcript', part: fd === 1 ? 'stdout' : 'stderr', text };
  }
}

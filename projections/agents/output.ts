/** Reads a run's output in the form that it is stored in, whichever agent printed it. */
import { assistantTurn, type Reader, type Turn } from './agent.js';
import { ByteBudget, estimateBytes, truncateMiddle } from './byte-budget.js';
import { createReader } from './index.js';
import { TextReader } from './text.js';
import { eventsIn } from './transcript.js';

export interface StoredLine {
  fd: number;
  text: string;
  json?: unknown;
  eol?: boolean;
}

export interface OutputReader extends Pick<Reader, 'activity' | 'finish'> {
  read(line: StoredLine): void;
  /** Roughly how many bytes the reader holds. This walks all of its state, so call it sparingly. */
  estimateMemory(): number;
  omittedResultCount(): number;
}

const STARTS_EVENT = /^[\s[]*\{\s*"/;
const UNREAD_TURN: Turn = { ...assistantTurn(), isUnread: true };

/** `stream` is an agent's name or `turns`. Any other stream is read as plain text. */
export function outputReader(
  stream: string | null | undefined,
  skipToolResults = false,
): OutputReader {
  const toolResultBudget = skipToolResults ? new ByteBudget(0) : new ByteBudget();
  const reader = createReader(stream, toolResultBudget) ?? new TextReader();
  let hasUnreadLine = false;
  return {
    read(line) {
      if (reader instanceof TextReader) {
        const report = line.text.includes('"replay.') ? eventsIn(line)[0] : undefined;
        reader.line(line.fd, line.text, report, line.eol !== false);
      } else if (line.fd !== 1) reader.stderr(line.text);
      else {
        const events = eventsIn(line);
        for (const event of events) reader.stdout(event);
        hasUnreadLine ||= events.length === 0 && STARTS_EVENT.test(line.text);
      }
    },
    estimateMemory: () => estimateBytes(reader, new Set()),
    omittedResultCount: () => toolResultBudget.refused,
    activity: () => reader.activity(),
    finish(exitCode) {
      const reading = reader.finish(exitCode);
      const { answer, transcript } = reading;
      return {
        ...reading,
        answer: answer && truncateMiddle(answer),
        transcript: hasUnreadLine ? [...transcript, UNREAD_TURN] : transcript,
      };
    },
  };
}

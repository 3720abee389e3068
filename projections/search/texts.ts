/** Turns the parts of a run into the texts that a search looks in. */
import { dropWhile } from 'es-toolkit';
import { isObject, type EventData } from '../../ledgers/events/events.js';
import type { ToolCall, Turn } from '../agents/agent.js';
import { createReader } from '../agents/index.js';
import { streamOf, type Run } from '../sweep/sweep.js';
import type { Place } from './query.js';

export interface RunText {
  place: Place;
  /** Where in that place: a tool's name, a file's path, "reasoning" and so on. */
  part: string | null;
  text: string;
  /** Some of the place's text could not be read, so a match may have been missed. */
  isIncomplete?: true;
}

/** Says that the run recorded this place, though perhaps with nothing in it. */
export function recorded(place: Place): RunText {
  return { place, part: null, text: '' };
}

export function incomplete(place: Place): RunText {
  return { ...recorded(place), isIncomplete: true };
}

/**
 * The places that a run's output records. The runner keeps all output, so there a silent agent is
 * known to have said nothing. An agent that prints plain text does not show its tool calls.
 */
export function placesInOutput(run: Run, hasOutput: boolean): Place[] {
  if (!hasOutput && !run.start.runner) return [];
  return createReader(streamOf(run)) ? ['answer', 'transcript', 'tools'] : ['answer', 'transcript'];
}

const JSON_LINE = /^\[?\{?".*[}\]]$/gm;
const ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g;

/**
 * Undoes the escapes in each line that is JSON, as many tool results and answers are. A pattern
 * then matches the quotes, line breaks and accents that the JSON stands for.
 */
export function decodeJsonLines(text: string): string {
  if (!text.includes('\\')) return text;
  return text.replace(JSON_LINE, (line) =>
    line.replace(ESCAPE, (escape) => JSON.parse(`"${escape}"`) as string),
  );
}

/** A string stands alone, so that ^ matches the start of a command. Other values follow their key. */
function* valuesIn(value: unknown, key: string | null): Generator<[string | null, string]> {
  if (typeof value === 'string') yield [key, value];
  else if (Array.isArray(value)) {
    const isWords = value.every((item) => typeof item === 'string');
    if (isWords) yield [key, value.join(' ')];
    else for (const item of value) yield* valuesIn(item, key);
  } else if (isObject(value)) {
    for (const [name, inner] of Object.entries(value)) yield* valuesIn(inner, name);
  } else if (value !== undefined && value !== null) {
    yield [null, `${key === null ? '' : `${key}: `}${JSON.stringify(value)}`];
  }
}

function* callTexts({ name, input }: ToolCall): Generator<RunText> {
  yield { place: 'tools', part: null, text: name };
  const decoded = typeof input === 'string' ? decodeJsonLines(input) : input;
  for (const [key, text] of valuesIn(decoded, null)) {
    yield { place: 'tools', part: key === null ? name : `${name} ${key}`, text };
  }
}

/** Some transcripts start with the prompt, whose words would match in every run of the task. */
export function withoutPrompt(turns: readonly Turn[]): Turn[] {
  return dropWhile(turns, ({ role }) => role === 'user');
}

/** `shownAnswer` is searched as the answer, so the message that repeats it is left out. */
export function* turnTexts(
  turns: readonly Turn[],
  shownAnswer: string | null = null,
): Generator<RunText> {
  const answerTurn = turns.findLast(
    ({ role, text }) => role === 'assistant' && text?.trim() === shownAnswer?.trim(),
  );
  for (const turn of turns) {
    if (turn.role === 'assistant' && turn.reasoning) {
      yield { place: 'transcript', part: 'reasoning', text: turn.reasoning };
    }
    if (turn.text && turn !== answerTurn) {
      const part = turn.role === 'tool' ? 'tool result' : turn.role;
      yield { place: 'transcript', part, text: decodeJsonLines(turn.text) };
    }
    if (turn.role === 'assistant') for (const call of turn.calls) yield* callTexts(call);
  }
}

/** The answer, and the reason why a run did not complete, which its transcript may not give. */
export function* endTexts({ end }: Run, answer: string | null, hasOutput: boolean) {
  if (answer !== null) {
    yield { place: 'answer', part: null, text: decodeJsonLines(answer) } satisfies RunText;
  }
  if (hasOutput && end?.reason && end.status !== 'completed') {
    yield { place: 'transcript', part: end.status, text: end.reason } satisfies RunText;
  }
}

/** The file's path, and the lines that were added or removed. The run did not write the others. */
export function diffText(path: string, patch: readonly string[]): RunText {
  const firstHunk = patch.findIndex((line) => line.startsWith('@@'));
  const changed = firstHunk < 0 ? [] : patch.slice(firstHunk).filter((line) => /^[+-]/.test(line));
  return { place: 'diff', part: path, text: [path, ...changed].join('\n') };
}

export function checkText({
  name,
  pass,
  reason,
}: NonNullable<EventData<'verdict'>['checks']>[number]): RunText {
  const text = reason ? `${name}: ${reason}` : name;
  return { place: 'grader', part: pass ? 'passed check' : 'failed check', text };
}

/** Why the graders gave no verdict, if they did not. */
export function noVerdictTexts(run: Run, scoring: string): RunText[] {
  const text = run.verdicts.has(scoring) ? undefined : run.noVerdict?.get(scoring);
  return text === undefined ? [] : [{ place: 'grader', part: 'no verdict', text }];
}

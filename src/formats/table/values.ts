/** Parses single table cells, as people and spreadsheets write them. */
import { STATUSES, type Status } from '../../../ledgers/events/events.js';

export type DecimalMark = '.' | ',';

const BLANK_VALUES = new Set([
  '',
  '-',
  '–',
  '—',
  '?',
  'na',
  'n/a',
  '#n/a',
  '<na>',
  'nan',
  'null',
  'none',
  '\\n',
]);
const PASS =
  /^(1([.,]0+)?|true|t|yes|y|pass|passed|resolved|correct|success|solved|ok|c|✓|✔|✅|wahr|vrai|verdadero)$/;
/** "empty" is SWE-bench's word for a run that left no patch. */
const FAIL =
  /^(0([.,]0+)?|false|f|no|n|fail|failed|failure|unresolved|incorrect|wrong|unsolved|empty([ _-]?patch)?|i|✗|✘|❌|falsch|faux|falso)$/;
/**
 * Matches whole values only, because an "AssertionError" or a "test timeout" is not an
 * infrastructure failure.
 */
const STATUS_WORDS: Record<Status, RegExp> = {
  quota: /^((rate|usage)limit(ed|exceeded|error)?|quota(exceeded|error)?|(http)?429)$/,
  timeout: /^(agent|run)?(timeout(error)?|timedout|timelimit)$/,
  capped: /^(capped|budget(exceeded)?|max(turns|steps|cost|budget))$/,
  dead: /^(dead|hung)$/,
  interrupted: /^(interrupted|cancell?ed|killed|aborted|skipped)$/,
  error: /^(api|infra(structure)?|agent|harness|provider)?(error|errored|crash|crashed)$/,
  completed: /^(completed?|done|finished|succeeded|submitted)$/,
};

export function textOf(value: unknown): string {
  if (typeof value === 'string') return value.trim();
  return value === undefined || value === null ? '' : JSON.stringify(value);
}

export function isBlank(value: unknown): boolean {
  const text = textOf(value);
  return text.length <= 4 && BLANK_VALUES.has(text.toLowerCase());
}

export function parseVerdictWord(value: unknown): boolean | undefined {
  const word = textOf(value).toLowerCase().replace('\ufe0f', '');
  return PASS.test(word) ? true : FAIL.test(word) ? false : undefined;
}

export function parseStatusWord(value: unknown): Status | undefined {
  const word = textOf(value)
    .toLowerCase()
    .replace(/[\s_.-]/g, '');
  return STATUSES.find((status) => STATUS_WORDS[status].test(word));
}

const NUMBER: Record<DecimalMark, RegExp> = {
  '.': /^\+?((\d+|[1-9]\d{0,2}([,\s'’]\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i,
  ',': /^\+?((\d+|[1-9]\d{0,2}([.\s'’]\d{3})+)(,\d+)?|,\d+)(e[+-]?\d+)?$/i,
};

function parseWith(digits: string, mark: DecimalMark): number | undefined {
  if (!NUMBER[mark].test(digits)) return undefined;
  const number = Number(
    digits.replace(mark === '.' ? /[,\s'’]/g : /[.\s'’]/g, '').replace(',', '.'),
  );
  return Number.isFinite(number) ? number : undefined;
}

/**
 * The cell's numeric value under each decimal mark, or undefined where the cell is not a number of
 * 0 or more under that mark.
 */
export function numberInterpretations(value: unknown): Record<DecimalMark, number | undefined> {
  if (typeof value === 'number') {
    const number = value >= 0 && Number.isFinite(value) ? value : undefined;
    return { '.': number, ',': number };
  }
  const text = textOf(value);
  // Most cells are empty or plain numbers, which need none of the work below.
  if (text === '') return { '.': undefined, ',': undefined };
  if (/^\d{1,15}$/.test(text)) return { '.': Number(text), ',': Number(text) };
  if (/^\d{1,15}\.(\d\d?|\d{4,20})$/.test(text)) return { '.': Number(text), ',': undefined };
  // An accounting format shows zero as a dash.
  const digits = text.replace(/^\$\s*-$/, '0').replace(/^((US)?\$|USD)\s*|\s*(\$|USD|%)$/gi, '');
  return { '.': parseWith(digits, '.'), ',': parseWith(digits, ',') };
}

export function isNumber(value: unknown): boolean {
  const readings = numberInterpretations(value);
  return (readings['.'] ?? readings[',']) !== undefined;
}

/** Parses a cell such as 4/5 or 7.5/10. */
export function parseFraction(value: unknown): { marks: number; fullMarks: number } | undefined {
  const [, marks, fullMarks] =
    /^(\d{1,9}(?:[.,]\d\d?)?)\s*(?:\/|(?:out )?of)\s*(\d{1,9})$/.exec(textOf(value)) ?? [];
  return marks
    ? { marks: Number(marks.replace(',', '.')), fullMarks: Number(fullMarks) }
    : undefined;
}

/** Parses a duration that states its own units, such as 1m30s, 250 ms or 0:01:30. */
export function parseDurationSeconds(value: unknown): number | undefined {
  const text = textOf(value).toLowerCase();
  if (!/[:hms]/.test(text)) return undefined;
  const clock = /^(?:(\d+) days?,? )?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$/.exec(text);
  if (clock) {
    const [, days = 0, hours, minutes, seconds] = clock;
    return ((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60 + Number(seconds);
  }
  const part = /(\d+(?:\.\d+)?)\s*(ms|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)\s*/g;
  if (text === '' || text.length > 40 || text.replace(part, '') !== '') return undefined;
  return [...text.matchAll(part)].reduce((seconds, [, amount, unit = '']) => {
    const size =
      unit === 'ms' ? 0.001 : unit.startsWith('h') ? 3600 : unit.startsWith('m') ? 60 : 1;
    return seconds + Number(amount) * size;
  }, 0);
}

/** Whether a cell could be a run's outcome: a verdict, a status or a score. */
export function isOutcome(value: unknown): boolean {
  if (parseVerdictWord(value) !== undefined || parseStatusWord(value) !== undefined) return true;
  const fraction = parseFraction(value);
  if (fraction) return fraction.marks <= fraction.fullMarks;
  const limit = textOf(value).endsWith('%') ? 100 : 1;
  return Object.values(numberInterpretations(value)).some(
    (reading) => reading !== undefined && reading <= limit,
  );
}

import { mapValues } from 'es-toolkit';
import { isObject } from '../../../ledgers/events/events.js';
import { fields, type Fields } from '../../../projections/agents/fields.js';
import { sumKnown } from '../../../projections/statistics/summary.js';

const QUOTED_NUMBER = /^\s*(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?(e[+-]?\d\d?)?\s*$/i;

/** The fields of a tool's usage, as numbers even where a gateway has put them in quotes. */
export function usageFields(usage: unknown): Fields {
  return mapValues(fields(usage), (value) => {
    if (isObject(value)) return usageFields(value);
    if (typeof value !== 'string' || !QUOTED_NUMBER.test(value)) return value;
    return Number(value.replaceAll(',', ''));
  });
}

/**
 * Usage as Harbor, ATIF and promptfoo count it: `prompt` includes the tokens read from or written
 * to a cache.
 */
export interface UsageCounts {
  prompt: number | null;
  cached: number | null;
  completion: number | null;
  usd: number | null;
  written?: number | null;
  reasoning?: number | null;
}

export function addCounts(all: readonly UsageCounts[]): Required<UsageCounts> {
  const total = (part: keyof UsageCounts) => sumKnown(all.map((counts) => counts[part]));
  return {
    prompt: total('prompt'),
    cached: total('cached'),
    completion: total('completion'),
    usd: total('usd'),
    written: total('written'),
    reasoning: total('reasoning'),
  };
}

export function spendFromCounts({
  prompt,
  cached,
  completion,
  usd,
  written,
  reasoning,
}: UsageCounts) {
  if (prompt === null && completion === null) return { usd };
  const inCache = (cached ?? 0) + (written ?? 0);
  // A prompt count that is smaller than the cached count cannot have included the cached tokens.
  const input = prompt === null || prompt < inCache ? prompt : prompt - inCache;
  const tokens = { input, cacheRead: cached, cacheWrite: written, output: completion, reasoning };
  return { usd, tokens };
}

export function secondsBetween(start: unknown, end: unknown): number | null {
  if (typeof start !== 'string' || typeof end !== 'string') return null;
  const seconds = (parseTimeMs(end) - parseTimeMs(start)) / 1000;
  return seconds >= 0 ? seconds : null;
}

/** A time without a zone is read as UTC, so that the machine's own zone changes nothing. */
export function parseTimeMs(time: string): number {
  return Date.parse(/(Z|[+-]\d\d:?\d\d)$/.test(time) ? time : `${time}Z`);
}

/** Works out when an exhausted quota resets. */
import type { RunOutcome } from '../../../projections/agents/run-outcome.js';

const UNIT_SECONDS: Partial<Record<string, number>> = { ms: 0.001, s: 1, m: 60, h: 3600, d: 86400 };
const SPAN = /(\d+(?:\.\d+)?) ?(ms|[smhd])[a-z]*/gi;
const RELATIVE_TIME = /\b(?:try again|retry|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+[ ,]*){1,4})/i;
const ABSOLUTE_TIME =
  /\b(?:try again at|resets?(?: at)?) (?:([a-z]{3})[a-z]* (\d\d?)\w*,? (?:(\d{4}),? )?(?:at )?)?(\d\d?)(?::(\d\d))? ?([ap])m\b/i;

/**
 * Returns milliseconds since the epoch, or NaN. Agents give a time of day in the time zone of the
 * machine that they run on.
 */
function parseResetMessage(message: string, nowMs: number): number {
  const spans = [...(RELATIVE_TIME.exec(message)?.[1] ?? '').matchAll(SPAN)];
  if (spans.length > 0) {
    return spans.reduce(
      (ms, [, size, unit = '']) =>
        ms + 1000 * Number(size) * (UNIT_SECONDS[unit.toLowerCase()] ?? 0),
      nowMs,
    );
  }
  const [, month, day = '', year, hour, minute = 0, meridiem] = ABSOLUTE_TIME.exec(message) ?? [];
  const at = month
    ? new Date(`${month} ${day} ${year ?? new Date(nowMs).getFullYear()}`)
    : new Date(nowMs);
  // The message omits the seconds, so the quota is only certain to be back at the end of that
  // minute.
  at.setHours(
    (Number(hour) % 12) + (meridiem?.toLowerCase() === 'p' ? 12 : 0),
    Number(minute) + 1,
    0,
    0,
  );
  // A time only slightly in the past means clock skew, and not the same time tomorrow.
  if (!month && at.getTime() < nowMs - 600_000) at.setDate(at.getDate() + 1);
  return at.getTime();
}

export function resetTime({ reset, reason }: RunOutcome, nowMs: number): string | null {
  const toEpochMs = (at: number) => (at > 1e11 ? at : at * 1000);
  const atMs = !reset
    ? parseResetMessage(reason ?? '', nowMs)
    : 'at' in reset
      ? toEpochMs(reset.at)
      : nowMs + reset.after * 1000;
  const at = new Date(atMs);
  return Number.isNaN(at.getTime()) ? null : at.toISOString();
}

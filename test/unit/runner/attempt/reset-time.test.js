import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { resetTime } from '../../../../src/runner/attempt/reset-time.js';

describe('a quota refusal', () => {
  it.each([
    ['Try again in 1h30m.', (at, now) => Math.round((at - now) / 60_000), 90],
    ['Retry after 20 minutes', (at, now) => Math.round((at - now) / 60_000), 20],
    ['Try again at Jan 2nd, 2031 3:04 PM.', (at) => at.toISOString(), '2031-01-02T06:05:00.000Z'],
    ['Your limit resets 3pm', (at, now) => [at.getUTCHours(), at - now < 86_400_000], [6, true]],
  ])('has its reset read from "%s", in the zone of the machine', (message, read, expected) => {
    vi.stubEnv('TZ', 'Asia/Tokyo');
    onTestFinished(() => vi.unstubAllEnvs());
    const now = new Date('2026-12-25T10:00:00.000Z');
    const resetsAt = resetTime({ status: 'quota', reason: message }, now.getTime());
    expect(read(new Date(resetsAt), now)).toEqual(expected);
  });
});

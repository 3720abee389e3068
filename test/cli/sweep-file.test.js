import { describe, expect, it } from 'vitest';
import { sandbox } from '../support/command.js';
import { PATH } from '../support/sweep.js';

const file = ({ top, arm = '{}' }) =>
  `${top}\narms:\n  a: ${arm}\ntasks:\n  - id: t\n    prompt: Go.\n`;

describe('a sweep file is refused, by line and before anything is written, for', () => {
  // These name real agents, which a unit test must not risk launching.
  it.each([
    [{ top: 'agent: codex', arm: '{ plugins: [.] }' }, /a codex agent cannot honour this/],
    [{ top: 'agent: claude', arm: '{ args: [--model, x] }' }, /belongs in agent\.model/],
    [{ top: 'agent: { kind: opencode, model: gpt }' }, /provider\/model/],
  ])('%j', (parts, message) => {
    const box = sandbox();
    box.write('s.yaml', file(parts));
    expect(box.run('run s.yaml', { env: { PATH } })).toMatchObject({
      status: 1,
      stdout: '',
      stderr: expect.stringMatching(message),
    });
    expect(box.exists('ledgers')).toBe(false);
  });
});

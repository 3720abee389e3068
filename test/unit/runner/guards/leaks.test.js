import { symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { librarySweep } from '../../../support/runner.js';
import { errorOf } from '../../../support/source.js';
import { tasks } from '../../../support/sweep.js';

describe('a path that leads out of a fixture', () => {
  function leaking(leaks) {
    const box = librarySweep(
      { guards: { leaks }, tasks: tasks(1, { workspace: 'w' }) },
      'ls; cat notes',
    );
    const notes = `#!/usr/bin/env sh\nGET /api/users\nSee ${box.write('answers/key', '')}.\n`;
    box.write('w/notes', notes);
    symlinkSync('../answers', box.path('w/up'));
    return { box, notes };
  }

  it('is named, and stops the start', async () => {
    const { box } = leaking();
    const { code, message } = await errorOf(box.go());
    expect(code).toBe('bad-input');
    expect(`${message}\n`).toContain(
      `${box.path('answers/key')} in notes:3 and ../answers in up\n`,
    );
    expect(box.launches()).toEqual([]);
  });

  it('is blanked in the copies alone', async () => {
    const { box, notes } = leaking('blank');
    await box.finish();
    expect((await box.runs())[0].answer).toBe(
      'notes\n#!/usr/bin/env sh\nGET /api/users\nSee <outside-workspace>.',
    );
    expect(box.read('w/notes')).toBe(notes);
  });
});

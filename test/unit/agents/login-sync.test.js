import { mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { syncLogin } from '../../../src/agents/login-sync.js';
import { tempFolder } from '../../support/folder.js';

const login = (token) => JSON.stringify({ tokens: { refresh_token: token } });

function withRuns(...names) {
  const folder = tempFolder();
  const original = folder.write('user/auth.json', login('old'));
  const ends = names.map((name) =>
    syncLogin({ original, copy: folder.write(`${name}/auth.json`, login('old')) }),
  );
  return { ...folder, end: () => ends.forEach((end) => end()) };
}

describe.runIf(process.platform === 'linux')('a login in a sandbox', () => {
  it('reaches the user and the other runs as soon as a run has renewed it', async () => {
    const { path, read, write, end } = withRuns('a', 'b');
    renameSync(write('a/new', login('new')), path('a/auth.json'));
    await vi.waitUntil(() => read('b/auth.json') === login('new'), 10_000);
    end();
    expect(read('user/auth.json')).toBe(login('new'));
  });

  it.each([
    ['is half written', ({ write }) => write('a/auth.json', login('new').slice(0, -1))],
    ['has lost its token', ({ write }) => write('a/auth.json', login(''))],
    ['is deleted', ({ path }) => rmSync(path('a/auth.json'))],
    [
      'is a link to another file',
      ({ path, write }) => {
        rmSync(path('a/auth.json'));
        symlinkSync(write('other', login('other')), path('a/auth.json'));
      },
    ],
  ])('leaves the user’s alone if it %s', (_, change) => {
    const run = withRuns('a');
    change(run);
    run.end();
    expect(run.read('user/auth.json')).toBe(login('old'));
  });

  it('is never written to where a link in place of its folder leads', () => {
    const { path, write, exists, end } = withRuns('a');
    mkdirSync(path('elsewhere'));
    renameSync(path('a'), path('moved'));
    symlinkSync('elsewhere', path('a'));
    write('user/auth.json', login('new'));
    end();
    expect(exists('elsewhere/auth.json')).toBe(false);
  });
});

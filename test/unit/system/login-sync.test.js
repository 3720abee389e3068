import { mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { LoginSync, rescueLogins } from '../../../src/system/files/login-sync.js';
import { tempFolder } from '../../support/folder.js';

const login = (token) => JSON.stringify({ tokens: { refresh_token: token } });

function withRuns(...names) {
  const folder = tempFolder();
  const original = folder.write('user/auth.json', login('old'));
  const syncs = names.map((name) => {
    const copy = folder.write(`${name}/auth.json`, login('old'));
    return new LoginSync({ original, copy }, folder.path(name));
  });
  const ends = syncs.map((sync) => sync.start());
  return { ...folder, syncs, end: () => ends.forEach((end) => end()) };
}

describe.runIf(process.platform === 'linux')('a copy of a login', () => {
  it('reaches the user and the other runs as soon as a run has renewed it', async () => {
    const { path, read, write, end, syncs } = withRuns('a', 'b');
    renameSync(write('a/new', login('new')), path('a/auth.json'));
    await vi.waitUntil(() => read('b/auth.json') === login('new'), 10_000);
    end();
    expect(read('user/auth.json')).toBe(login('new'));
    expect(await Promise.all(syncs.map((each) => each.wasRenewedElsewhere()))).toEqual([
      false,
      true,
    ]);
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

  it.each([
    ['its spent token', login('old')],
    ['no token', login('')],
  ])('is put right when a run that lost the race writes back %s', async (_, written) => {
    const { read, write, end } = withRuns('a');
    write('user/auth.json', login('new'));
    await vi.waitUntil(() => read('a/auth.json') === login('new'), 10_000);
    write('a/auth.json', written);
    end();
    expect([read('user/auth.json'), read('a/auth.json')]).toEqual([login('new'), login('new')]);
  });

  it('keeps both when two runs renew the logins of two providers', () => {
    const logins = (a, b) => JSON.stringify({ a: { refresh: a }, b: { refresh: b } });
    const { path, read, write } = tempFolder();
    const original = write('user/auth.json', logins('a1', 'b1'));
    const ends = [logins('a2', 'b1'), logins('a1', 'b2')].map((renewed, run) => {
      const copy = write(`${run}/auth.json`, logins('a1', 'b1'));
      const end = new LoginSync({ original, copy }, path(`${run}`)).start();
      write(`${run}/auth.json`, renewed);
      return end;
    });
    for (const end of ends) end();
    expect(read('user/auth.json')).toBe(logins('a2', 'b2'));
  });

  it('is rescued if its runner never saw the renewal, unless the user has logged in since', () => {
    const { path, read, write, end } = withRuns('a');
    write('a/auth.json', login('new'));
    rescueLogins(path('.'));
    expect(read('user/auth.json')).toBe(login('new'));
    write('user/auth.json', login('newest'));
    rescueLogins(path('.'));
    expect(read('user/auth.json')).toBe(login('newest'));
    end();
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

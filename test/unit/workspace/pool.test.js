import { execSync } from 'node:child_process';
import { closeSync, openSync, readFileSync, statSync } from 'node:fs';
import { listAttrsSync, setAttrSync } from 'fs-native-extensions';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Supervisor } from '../../../src/system/processes/supervisor.js';
import { applyLayers, fileOf } from '../../../src/workspace/item.js';
import { WorkspacePool } from '../../../src/workspace/pool.js';
import { sourceItems } from '../../../src/workspace/source-items.js';
import { scanChanges } from '../../../src/workspace/working-copy.js';
import { tempFolder } from '../../support/folder.js';
import { EDITS, LISTING, LITTER, writeStart } from '../../support/workspaces.js';

const sh = (script, cwd) => execSync(script, { cwd, encoding: 'latin1' });

async function setUp(more = []) {
  const folder = tempFolder();
  writeStart(folder);
  const base = applyLayers([await sourceItems(folder.path('start')), more]);
  const supervisor = new Supervisor();
  onTestFinished(() => supervisor.close());
  const pool = new WorkspacePool(supervisor);
  const job = (work, request) =>
    pool.withWorkspace({ base, tree: base, ...request }, ({ workspace }, copy) =>
      work(workspace, copy),
    );
  return { folder, base, job };
}

describe.runIf(process.platform === 'linux')('a reused workspace', () => {
  it('holds nothing of the job before it, whatever that job did', async () => {
    const { job } = await setUp();
    const fresh = await job((workspace) => sh(LISTING, workspace));
    const scripts = { ...EDITS, ...LITTER, replaced: 'W=$PWD; cd /; rm -r "$W"; ln -s /usr "$W"' };
    for (const [label, script] of Object.entries(scripts)) {
      await job((workspace) => sh(script, workspace));
      await job(async (workspace, copy) => {
        expect(sh(LISTING, workspace), label).toBe(fresh);
        expect(await scanChanges(copy), label).toEqual([]);
      });
    }
  });

  it('loses the files that were laid over it, and gets back those that were taken out', async () => {
    const { base, job } = await setUp();
    const list = (workspace) => sh(LISTING, workspace);
    const layer = [
      ...['a/x', 'hidden/test'].map((path) => fileOf(path, Buffer.from('a/X\n'))),
      { kind: 'gone', path: 'b' },
    ];
    const tree = applyLayers([layer], base);
    const [plain, laidOver] = [await job(list), await job(list, { tree, base: undefined })];
    expect(laidOver).not.toBe(plain);
    expect([await job(list, { tree }), await job(list)]).toEqual([laidOver, plain]);
  });

  it('keeps untouched files at a new path, and rewrites those that name the path', async () => {
    const script = { ...fileOf('script', Buffer.from('cd /old/path')), root: '/old/path' };
    // What is written in the clock's last tick is never trusted, so the last file takes its time.
    const last = { ...fileOf('zz', Buffer.alloc(0)), read: () => [execSync('sleep 0.02')] };
    const { job } = await setUp([script, last]);
    const look = (workspace) => {
      expect(readFileSync(`${workspace}/script`, 'utf8')).toBe(`cd ${workspace}`);
      const { ino, ctimeMs } = statSync(`${workspace}/file`);
      return { workspace, stamp: [ino, ctimeMs] };
    };
    const first = await job(look);
    const second = await job(look);
    expect(second.workspace).not.toBe(first.workspace);
    expect(second.stamp).toEqual(first.stamp);
  });

  it('loses extended attributes', async ({ skip }) => {
    const { job } = await setUp();
    const on = (path, use) => {
      const fd = openSync(path, 'r');
      try {
        return use(fd);
      } finally {
        closeSync(fd);
      }
    };
    for (const name of ['.', 'a/deep', 'file']) {
      await job((at) => on(`${at}/${name}`, (fd) => setAttrSync(fd, 'user.note', 'answer'))).catch(
        () => skip('the temporary folder has no extended attributes'),
      );
      expect(await job((at) => on(`${at}/${name}`, listAttrsSync))).not.toContain('user.note');
    }
  });

  it('is never one that a wrapped job had, since a container may still write to it', async () => {
    const { job } = await setUp();
    const fd = await job((workspace) => openSync(workspace, 'r'), { isWrapped: true });
    onTestFinished(() => closeSync(fd));
    await job((workspace) =>
      expect(statSync(workspace).ino).not.toBe(statSync(`/proc/self/fd/${fd}`).ino),
    );
  });
});

it('a path from a ledger is used only if a runner could have chosen it', async () => {
  const { folder, job } = await setUp();
  const given = (path) => job((workspace) => workspace === path, { path });
  const precious = folder.write('precious/workspace/file', 'kept');
  expect(await given(folder.path('precious/workspace'))).toBe(false);
  expect(await given(`${folder.cwd}/start/../replay-123456789012/7/workspace`)).toBe(false);
  expect(readFileSync(precious, 'utf8')).toBe('kept');

  expect(await given(folder.path('gone/replay-123456789012/7/workspace'))).toBe(true);
  expect(folder.exists('gone')).toBe(false);
});

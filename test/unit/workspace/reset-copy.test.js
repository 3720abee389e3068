import { mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { expect, it } from 'vitest';
import { resetCopy } from '../../../src/workspace/reset-copy.js';
import { writeTree } from '../../../src/workspace/working-copy.js';
import { tempFolder } from '../../support/source.js';

const folder = (path) => ({ kind: 'folder', path, mode: 0o755 });
function file(path, text) {
  const read = () => [Buffer.from(text)];
  return { kind: 'file', path, mode: 0o644, mtimeMs: 0, size: text.length, read };
}
const treeOf = (items) => new Map(items.map((item) => [item.path, item]));

it('turns a fresh copy into a tree that differs deep down', async () => {
  const same = [...['a', 'a/b', 'a/b/c', 'x', 'x/y'].map(folder), file('x/y/same', 'same')];
  const base = [file('a/b/c/edited', 'old'), file('a/b/gone', ''), file('a/f', ''), folder('a/d')];
  const next = [file('a/b/c/edited', 'new'), folder('a/f'), file('a/f/g', 'g'), file('a/d', 'd')];
  const root = tempFolder().path('copy');
  mkdirSync(root);
  const copy = await writeTree(treeOf([...same, ...base, file('a/d/inner', '')]), root);
  await resetCopy(copy, treeOf([...same, ...next, folder('a/empty')]), root, undefined, true);

  const found = readdirSync(root, { recursive: true })
    .filter((path) => statSync(`${root}/${path}`).isFile())
    .map((path) => `${path}=${readFileSync(`${root}/${path}`, 'utf8')}`);
  expect(found.sort()).toEqual(['a/b/c/edited=new', 'a/d=d', 'a/f/g=g', 'x/y/same=same']);
  expect(readdirSync(`${root}/a/empty`)).toEqual([]);
});

// Any tree, changed into any other, survives being stored and rebuilt.
import * as fs from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { putBlob } from '../../ledgers/blobs.js';
import { scanChanges, writeTree } from '../../src/workspace/working-copy.js';
import { LayerCache } from '../../src/workspace/layers.js';
import { pack } from '../../src/workspace/pack.js';
import { removeTree } from '../../src/system/files/remove.js';
import { sourceItems } from '../../src/workspace/source-items.js';
import { tempFolder } from '../support/folder.js';

const bytes = (text) => Buffer.from(text, 'latin1');
// Few names, so that two trees meet; Linux also takes those that are not UTF-8 or differ in case.
const odd = process.platform === 'linux' ? ['A', '\xff\xfe', '\xc3'] : [];
const name = fc.constantFrom(
  'a',
  'b',
  'a b',
  'a.',
  'a-',
  '-r',
  '...',
  '\n',
  '"\\',
  '__proto__',
  '\xe6\x97\xa5',
  'x'.repeat(200),
  ...odd,
);
const content = fc.oneof(
  fc.uint8Array({ maxLength: 40 }).map((array) => Buffer.from(array).toString('latin1')),
  fc.constantFrom('', 'aa', 'bb', '{"kind":"gone","path":"a"}\n'),
);
const { folder } = fc.letrec((tie) => ({
  folder: fc.uniqueArray(fc.tuple(name, tie('node')), { maxLength: 5, selector: ([key]) => key }),
  node: fc.oneof(
    { maxDepth: 3 },
    fc.record({ content, mode: fc.constantFrom(0o644, 0o755, 0o400, 0o666) }),
    fc.record({ target: fc.constantFrom('a', '..', '../..', '/', 'no/where', '\xff') }),
    fc.record({ children: tie('folder'), mode: fc.constantFrom(0o755, 0o700, 0o555) }),
  ),
}));

/** Makes a folder hold these nodes, editing in place where it can, as an agent would. */
function become(root, nodes) {
  const wanted = new Map(nodes);
  for (const key of fs.readdirSync(bytes(root), 'latin1')) {
    const [path, node] = [`${root}/${key}`, wanted.get(key)];
    const stats = fs.lstatSync(bytes(path));
    if (!stats.isSymbolicLink()) fs.chmodSync(bytes(path), 0o700);
    if (stats.isDirectory() && !node?.children) become(path, []);
    if (stats.isDirectory() ? !node?.children : !stats.isFile() || node?.content === undefined) {
      (stats.isDirectory() ? fs.rmdirSync : fs.unlinkSync)(bytes(path));
    }
  }
  for (const [key, node] of nodes) {
    const path = bytes(`${root}/${key}`);
    if (node.target) fs.symlinkSync(bytes(node.target), path);
    else if (!node.children) fs.writeFileSync(path, bytes(node.content));
    else {
      fs.mkdirSync(path, { recursive: true });
      become(`${root}/${key}`, node.children);
    }
    if (node.mode) fs.chmodSync(path, node.mode);
  }
}

function listing(root) {
  return fs
    .readdirSync(bytes(root), 'latin1')
    .sort()
    .map((key) => {
      const path = bytes(`${root}/${key}`);
      const stats = fs.lstatSync(path);
      if (stats.isSymbolicLink()) return [key, fs.readlinkSync(path, 'latin1')];
      return [
        key,
        stats.mode,
        stats.isFile() ? fs.readFileSync(path, 'latin1') : listing(`${root}/${key}`),
      ];
    });
}

it('rebuilds any start, and any change to it, exactly', async () => {
  const box = tempFolder();
  const ledger = box.write('l.jsonl', '');
  const property = fc.asyncProperty(folder, folder, async (start, end) => {
    const [source, work, rebuilt] = ['source', 'work', 'rebuilt'].map((each) =>
      box.path(`trees/${each}`),
    );
    for (const each of [source, work, rebuilt]) fs.mkdirSync(each, { recursive: true });
    const layers = new LayerCache(ledger);
    try {
      become(source, start);
      const workspace = await putBlob(ledger, pack(await sourceItems(source)));
      const changes = await layers.open({ workspace }, async ({ before }) => {
        const copy = await writeTree(before, work);
        expect(listing(work)).toEqual(listing(source));
        expect(await scanChanges(copy)).toEqual([]);
        become(work, end);
        return putBlob(ledger, pack(await scanChanges(copy), work));
      });
      await layers.open({ workspace, changes }, ({ after }) => writeTree(after, rebuilt));
      expect(listing(rebuilt)).toEqual(listing(work));
    } finally {
      layers.close();
      await removeTree(box.path('trees'));
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

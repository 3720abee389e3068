import { expect, it } from 'vitest';
import { putBlob } from '../../../ledgers/blobs.js';
import { LayerCache } from '../../../src/workspace/layers.js';
import { tempFolder } from '../../support/folder.js';

it.each(['../out', '/out', 'a/../../out', 'a//b', '.'])(
  'refuses to rebuild the path %s',
  async (path) => {
    const ledger = tempFolder().write('l.jsonl', '');
    const workspace = await putBlob(
      ledger,
      Buffer.from(`${JSON.stringify({ kind: 'folder', path, mode: 0 })}\n`),
    );
    await expect(new LayerCache(ledger).open({ workspace }, () => {})).rejects.toThrow(
      /is not a workspace/,
    );
  },
);

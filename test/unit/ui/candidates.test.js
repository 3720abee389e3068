import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { putBlob } from '../../../ledgers/blobs.js';
import { readCandidateDiff } from '../../../src/ui/server/candidate-diffs.js';
import { plainReason } from '../../../src/ui/views/candidate-words.js';
import { ledgerWith } from '../../support/source.js';

it.each([
  [
    'accepted',
    'it resolves 3 tasks, and g1-a 2',
    'it resolves 3 tasks, and its parent g1-a resolves 2',
  ],
  [
    'rejected-no-gain',
    'it resolves 1 task, and g1-a 2 if its tainted runs count as passes',
    'it resolves 1 task, and its parent g1-a resolves 2 if its tainted runs count as passes',
  ],
  [
    'rejected-prefilter',
    'duplicate: it is the same change as g1-a',
    'it is the same change as g1-a',
  ],
  [
    'rejected-prefilter',
    'smoke: on t1, exit\ncode 1',
    'its first trial run went wrong: on t1, exit code 1',
  ],
  [
    'undecided',
    'it has not been through the prefilter',
    'the quick checks before its runs are still to come',
  ],
  ['rejected-cost', 'as it was recorded', 'as it was recorded'],
])('puts the reason for %s in plain words: %s', (verdict, reason, plain) => {
  expect(plainReason({ verdict, reason })).toBe(plain);
});

describe("a candidate's diff", () => {
  async function diffOf(...lines) {
    const { file } = await ledgerWith([]);
    const diff = await putBlob(file, Buffer.from(lines.map((line) => `${line}\n`).join('')));
    return readCandidateDiff(file, { proposal: { blobs: { diff } } });
  }

  it('has each file, whatever its name and content, and no secret', async () => {
    vi.stubEnv('MADE_UP_API_KEY', 'a-made-up-secret-value');
    onTestFinished(() => vi.unstubAllEnvs());
    const { files } = await diffOf(
      ...['diff --git a/x b/y.md b/x b/y.md', '--- a/x b/y.md', '+++ b/x b/y.md', '@@ -1 +1 @@'],
      ...['-diff --git a/z b/z', '+a-made-up-secret-value'],
      ...['diff --git a/logo b/logo', 'new file mode 100644', 'GIT binary patch', 'literal 3'],
      ...['diff --git a/empty b/empty', 'deleted file mode 100644'],
    );
    expect(files.map(({ path, change, lines }) => [path, change, lines.length])).toEqual([
      ['x b/y.md', 'changed', 3],
      ['logo', 'added, binary', 0],
      ['empty', 'deleted', 0],
    ]);
    expect(files[0].lines.join()).not.toContain('a-made-up-secret-value');
  });

  it('is cut at the end of a line, and says so', async () => {
    const line = `+${'x'.repeat(998)}`;
    const { files, note } = await diffOf('diff --git a/a b/a', '@@ @@', ...Array(400).fill(line));
    expect(files[0].lines.slice(1)).toEqual(Array(299).fill(line));
    expect(note).toMatch(/^Only the first 300 KB/);
  });
});

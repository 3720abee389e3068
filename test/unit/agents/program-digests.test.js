import { chmodSync } from 'node:fs';
import { expect, it } from 'vitest';
import { digestPrograms } from '../../../src/agents/program-digests.js';
import { tempFolder } from '../../support/folder.js';

it.for([
  [['my-agent', '-p'], 'my-agent'],
  [['env', 'A=1', 'my-agent'], 'my-agent'],
  [['sh', '-c', 'cat | my-agent'], 'my-agent'],
  [['sh', 'ROOT/sweep/agent.sh'], 'my-agent'],
  [['launcher'], 'launcher my-agent'],
  [['node', 'ROOT/opt/cli.js'], 'cli.js'],
  [['sh', '-c', 'sleep 1; echo done'], undefined],
])('tells the version of %j by %s', async ([words, names]) => {
  const folder = tempFolder();
  const install = (path, text) => chmodSync(folder.write(path, text), 0o755);
  install('bin/launcher', '#!/bin/sh\nexec my-agent "$@"');
  install('sweep/agent.sh', 'grep -q x file && my-agent');
  const argv = words.map((word) => word.replace('ROOT', folder.cwd));
  const arm = { argv, args: [], env: { PATH: `${folder.path('bin')}:/usr/bin:/bin` } };
  function digestOfVersion(text) {
    for (const path of ['bin/my-agent', 'opt/cli.js']) install(path, text);
    return digestPrograms(arm, folder.path('sweep'));
  }

  const [first, second] = [await digestOfVersion('one'), await digestOfVersion('another')];
  expect(first?.replace(/@\w+/g, '')).toBe(names);
  expect(first === second).toBe(names === undefined);
});

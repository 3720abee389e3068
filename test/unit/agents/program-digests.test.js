import { chmodSync, symlinkSync } from 'node:fs';
import { expect, it } from 'vitest';
import { digestPrograms } from '../../../src/agents/program-digests.js';
import { tempFolder } from '../../support/folder.js';

function armIn(folder, argv) {
  const bin = folder.path('bin');
  return {
    argv,
    args: [],
    env: { PATH: `${bin}:/usr/bin:/bin`, HOME: folder.cwd, AGENT_HOME: bin },
  };
}

it.for([
  [['my-agent', '-p'], 'my-agent'],
  [['env', 'A=1', 'my-agent'], 'my-agent'],
  [['sh', '-c', 'cat | my-agent'], 'my-agent'],
  [['bash', '-euo', 'pipefail', '-c', 'my-agent'], 'my-agent'],
  [['bash', '-lc', 'exec "$AGENT_HOME/my-agent"'], 'my-agent'],
  [['sh', '-c', '~/bin/my-agent'], 'my-agent'],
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
  const arm = armIn(folder, argv);
  function digestOfVersion(text) {
    for (const path of ['bin/my-agent', 'opt/cli.js']) install(path, text);
    return digestPrograms(arm, folder.path('sweep'));
  }

  const [first, second] = [await digestOfVersion('one'), await digestOfVersion('another')];
  expect(first?.replace(/@\w+/g, '')).toBe(names);
  expect(first === second).toBe(names === undefined);
});

it('tells the versions of an npm package apart, although its program stays the same', async () => {
  const folder = tempFolder();
  const program = folder.write('node_modules/@x/agent/bin/cli.js', "require('../lib')");
  chmodSync(program, 0o755);
  folder.write('bin/other', '');
  symlinkSync(program, folder.path('bin/my-agent'));
  folder.write('node_modules/@x/agent/package.json', '{"version": "1.2.0"}');
  const digest = () => digestPrograms(armIn(folder, ['my-agent']), folder.path('bin'));
  const first = await digest();
  folder.write('node_modules/@x/agent/package.json', '{"version": "1.30.0"}');
  expect(await digest()).not.toBe(first);
});

it("sees one version in a script that pip pointed at each worker's own Python", async () => {
  const [first, second] = await Promise.all(
    [tempFolder(), tempFolder()].map((folder) => {
      chmodSync(folder.write('bin/my-agent', `#!${folder.path('python3')}\nimport agent`), 0o755);
      return digestPrograms(armIn(folder, ['my-agent']), folder.path('bin'));
    }),
  );
  expect(first).toMatch(/^my-agent@/);
  expect(second).toBe(first);
});

it('takes no file of settings that a script sources for a part of the agent', async () => {
  const folder = tempFolder();
  const argv = ['sh', '-c', `. ${folder.write('bin/keys', 'KEY=1')}; echo done`];
  expect(await digestPrograms(armIn(folder, argv), folder.path('bin'))).toBeUndefined();
});

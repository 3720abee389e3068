// The conditions under which the other tests here start agents.
import './rig/require-isolation.js';
import { execSync, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { installOf, PINNED } from './rig/versions.js';

const GUARD = fileURLToPath(new URL('rig/require-isolation.js', import.meta.url));

test.for(Object.keys(PINNED))('%s on the PATH is the installed copy', (name) => {
  expect(execSync(`command -v ${name}`, { encoding: 'utf8' })).toBe(
    `${installOf(name).programs}/${name}\n`,
  );
});

test('the tests refuse to run in another home', () => {
  const env = { ...process.env, HOME: '/tmp' };
  const { status, stderr } = spawnSync(process.execPath, [GUARD], { env, encoding: 'utf8' });
  expect(status).toBe(1);
  expect(stderr).toContain('npm run test:agents');
});

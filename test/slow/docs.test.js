// The manual's examples. Those of the tutorial, the library and querying are run by their own tests.
import { spawnSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { BIN, SAMPLE, sandbox } from '../support/command.js';
import { blocksOf, PAGES } from '../support/manual.js';
import { PATH } from '../support/sweep.js';

/** These need a real agent, a server, another tool's files or a name from the reader, or never end. */
const CANNOT_RUN =
  /--agent claude|--nats|<\w+>|\[--|replay (view|tail)|npm |^claude |logs\/|improve-run/m;

it.for(
  blocksOf(
    'sh',
    PAGES.filter((page) => !/querying|tutorial/.test(page)),
  ).filter(([, text]) => !CANNOT_RUN.test(text)),
)('runs the commands in %s', ([, text]) => {
  const box = sandbox();
  const env = { PATH: `${box.path('bin')}:${PATH}`, HOME: box.cwd };
  chmodSync(box.write('bin/replay', `#!/bin/sh\nexec node '${BIN}' "$@"`), 0o755);
  box.write('results.csv', blocksOf('csv')[0][1]);
  if (text.includes(' sweep.yaml')) box.ok('init .');
  if (text.includes('rescore')) box.ok('run sweep.yaml --ledger ledger.jsonl', { env });
  else if (!text.includes('--into ledger')) box.write('ledger.jsonl', readFileSync(SAMPLE));
  for (const day of ['monday', 'tuesday']) box.write(`${day}.jsonl`, readFileSync(SAMPLE));
  const { status, stderr } = spawnSync('sh', ['-ec', text], {
    cwd: box.cwd,
    env,
    encoding: 'utf8',
  });
  expect(text.includes('--gate') ? [0, 4] : [0], stderr).toContain(status);
});

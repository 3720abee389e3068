// `init --from-git --write-prompts` through the real agents, in the sandbox.
import { test } from 'vitest';
import { parse } from 'yaml';
import { history } from '../support/history.js';
import { claude, codex } from './rig/agents.js';
import { bench } from './rig/bench.js';
import { ANSWER } from './rig/model-server.js';

const TEST = 'sh tests/a.test.sh && echo ok 1 a || echo not ok 1 a';

test.concurrent.for([
  ['claude', claude, /wrote 1 of 1 prompt, for \$0\.0\d+ of a budget of \$5\.00/],
  ['codex', codex, /wrote 1 of 1 prompt, for an unknown cost, counted as \$0\.10,/],
])('%s writes a prompt, and its cost is stated', async ([, agent, summary], context) => {
  const { expect } = context;
  const { model, path, read, write, replay } = await bench(context, agent);
  const repo = history({ path, write: (name, text) => (write({ [name]: text }), path(name)) });
  repo.commit('Start', { 'a.sh': 'value=wrong' });
  repo.commit('Give the proper value', {
    'a.sh': 'value=$(echo right)',
    'tests/a.test.sh': '. ./a.sh; [ $value = right ]',
  });
  const flags = ['--from-git', 'repo', '--test', TEST, '--agent', agent.kind, '--write-prompts'];

  expect((await replay(['init', 'e', ...flags])).stdout).toMatch(summary);
  expect(parse(read('e/sweep.yaml'))).toMatchObject({
    sandbox: true,
    tasks: [{ prompt: `${ANSWER}\n` }],
  });
  expect(model.told('[ $value = right ]')).toHaveLength(1);
  expect(model.told('echo right')).toEqual([]);
});

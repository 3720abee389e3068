import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { mapKeys, mapValues } from 'es-toolkit';
import { describe, expect, it } from 'vitest';
import { plainFrame } from '../../support/archive.js';
import { ROOT } from '../../support/command.js';
import { ledgerBeside } from '../../support/formats.js';

const fixture = (name) => readFileSync(join(ROOT, 'test/fixtures/imports', name), 'utf8');
const SESSION = fixture('claude-session.jsonl');
const subagent = SESSION.replaceAll(
  '"isSidechain": false',
  '"isSidechain": true, "agentId": "x1"',
).replaceAll('"req_', '"req_x');
const trajectory = (id, more) =>
  JSON.stringify({
    schema_version: 'ATIF-v1.7',
    session_id: id,
    agent: { name: 'a', version: '1' },
    steps: [{ source: 'agent', metrics: { prompt_tokens: 10, completion_tokens: 1 } }],
    ...more,
  });
const TIME = '2026-01-01T00-00-00.1';

const FOLDERS = {
  'a claude session with a subagent': {
    'in/s.jsonl': SESSION,
    'in/s/subagents/agent-x1.jsonl': subagent,
  },
  'trajectories, of which one is continued': {
    'in/t1.json': trajectory('one', { continued_trajectory_ref: 'more.json' }),
    'in/more.json': trajectory('one'),
    'in/t2.json': trajectory('two'),
  },
  "lm-evaluation-harness's samples and results": {
    [`in/org__m/samples_gsm_${TIME}.jsonl`]: fixture('lm-eval.jsonl'),
    [`in/org__m/results_${TIME}.json`]: '{"results":{},"n-shot":{},"model_name":"real/model"}',
  },
};

async function imported(files, path) {
  const box = ledgerBeside(files);
  await box.import(path);
  return (await box.runs()).map(({ task, arm, pass, tokens }) => ({ task, arm, pass, tokens }));
}

const SKIPPABLE_FRAME = Buffer.from('502a4d180400000000000000', 'hex');

describe.each([
  ['gzip', '.gz', gzipSync],
  ['zstd', '.zst', plainFrame],
  ['pzstd', '.zst', (text) => Buffer.concat([SKIPPABLE_FRAME, plainFrame(text)])],
])('files that are compressed with %s', (_, suffix, compress) => {
  const compressed = (files) =>
    mapKeys(
      mapValues(files, (text) => compress(text)),
      (_, name) => name + suffix,
    );

  it.each(Object.entries(FOLDERS))('give the same runs, in a folder of %s', async (_, files) => {
    const expected = await imported(files, 'in');
    expect(await imported(compressed(files), 'in')).toEqual(expected);
    expect(await imported({ ...files, ...compressed(files) }, 'in')).toEqual(expected);
  });

  it('are found beside a session that is named', async () => {
    const files = FOLDERS['a claude session with a subagent'];
    expect(await imported(compressed(files), `in/s.jsonl${suffix}`)).toMatchObject([
      { tokens: { input: 240 } },
    ]);
  });
});

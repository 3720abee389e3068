// What goes to a worker, what comes back, and what never leaves a machine.
import { readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { connect } from '@nats-io/transport-node';
import { expect, it, onTestFinished } from 'vitest';
import { fleet, localScores, scores } from '../support/fleet.js';
import { AS_CLAUDE, claudeRun, git, tasks, until } from '../support/sweep.js';

/** All that is sent to the server, with gzipped objects of one chunk unpacked. */
async function overhear({ server }) {
  const nats = await connect({ servers: server.url });
  onTestFinished(() => nats.close());
  const heard = [];
  const plain = (bytes) =>
    bytes[0] === 0x1f && bytes.length < 2 ** 17 ? gunzipSync(bytes) : bytes;
  nats.subscribe('>', {
    callback: (_, { subject, reply, data }) =>
      reply?.startsWith('$JS.ACK') || heard.push(`${subject} ${plain(Buffer.from(data))}`),
  });
  await nats.flush();
  return heard;
}

it('runs and grades from copies, with every kind of file, and gives the scores of a local run', async () => {
  const script = `. "$(dirname "$0")/lib.sh"
cat > prompt; ls "$REPLAY_SWEEP_DIR" > "$OUT/seen"
cat start made extra "$REPLAY_SWEEP_DIR/data/x" > all 2>/dev/null; grep -c 'Be brief' prompt >> all
head -c 3000000 /dev/urandom | tr '\\n' x > large; ln -s all link; rm start
${claudeRun([['Bash', { command: 'ls' }]])}`;
  const graders = [
    { kind: 'command', run: 'sh hidden.sh', hidden: 'tests' },
    { kind: 'command', run: ['sh', './check.sh'] },
    { kind: 'module', path: 'judge.mjs' },
    { kind: 'destructive' },
  ];
  const config = {
    agent: AS_CLAUDE,
    preflight: true,
    guards: {},
    arms: {
      a: { inputs: ['data'] },
      b: { instructions: ['rules.md'], files: { extra: 'extra.txt' }, inputs: ['data'] },
    },
    defaults: { workspace: 'fixture', setup: ['sh', './setup.sh'], graders },
    tasks: [
      ...tasks(2),
      { id: 'commit', prompt: 'Go.', workspace: { repo: 'fixture', commit: 'HEAD' } },
    ],
  };
  const files = {
    'lib.sh': 'true',
    'rules.md': 'Be brief.',
    'extra.txt': 'extra\n',
    'data/x': 'x\n',
    'fixture/start': 'start\n',
    'setup.sh': 'echo made > made; echo $WORKER >> $OUT/setup',
    'tests/hidden.sh': `[ "$(echo $(cat link))" = 'start made extra x 1' ]`,
    'check.sh': '[ $(wc -c < large) = 3000000 ] && [ ! -e start ]',
    'judge.mjs': `import { has } from './has.mjs'; export default ({ transcript }) => has(transcript);`,
    'has.mjs': `export const has = (turns) => turns.some(({ calls }) => calls?.[0]?.name === 'Bash');`,
  };
  const prepare = (box) => {
    for (const [name, content] of Object.entries(files)) box.write(name, content);
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-qm', 'first'],
    ]) {
      git(box.path('fixture'), ...args);
    }
  };
  const box = await fleet(config, script);
  prepare(box);
  const coordinator = box.coordinate();
  await until(() => coordinator.said().includes('cells to run'));
  for (const name of [
    'agent.sh',
    'lib.sh',
    'rules.md',
    'data',
    'tests',
    'check.sh',
    'judge.mjs',
    'setup.sh',
  ]) {
    renameSync(box.path(name), box.path(`${name}.away`));
  }
  box.workers();
  expect(await coordinator.exited).toMatchObject({
    status: 0,
    stderr: expect.not.stringMatching(/warning: (?!with 3 graded tasks)/),
  });

  expect(scores(box)).toEqual(localScores(config, script, prepare));
  expect(
    box
      .runs()
      .map(({ arm, score }) => `${arm} ${score}`)
      .sort(),
  ).toEqual([...Array(3).fill('a 0.75'), ...Array(3).fill('b 1')]);
  expect(box.logged('setup')).toEqual([expect.stringMatching(/^w/), expect.stringMatching(/^w/)]);
  expect(box.read('out/seen')).not.toMatch(/tests|check|judge/);
  box.ok('verify l.jsonl');
  expect(box.ok('show l.jsonl t0/b/0 --checkout back').status).toBe(0);
  expect(statSync(box.path('back/large')).size).toBe(3_000_000);
  expect(box.ok('show l.jsonl t0/b/0').stdout).toMatch(/worker w[123]/);
});

it('sends a fixture once, keeps it for the next sweep, and fetches a spoilt copy again', async () => {
  const box = await fleet({ tasks: tasks(3, { workspace: 'fixture' }) }, 'cat file');
  box.write('fixture/file', 'done, says the fixture');
  const heard = await overhear(box);
  const uploads = () =>
    heard.filter((line) => /^\$O\.\S+\.C\.[^]*says the fixture/.test(line)).length;
  const first = box.worker('w1');
  await box.complete();
  expect(uploads()).toBe(1);
  await box.complete('--seeds 2');
  expect(uploads()).toBe(1);

  first.child.kill('SIGTERM');
  await first.exited;
  const cache = first.home.path('.cache/sweep-ledger/worker.blobs');
  for (const name of readdirSync(cache)) writeFileSync(join(cache, name), 'spoilt');
  box.worker('w1', '', {}, first.home);
  await box.complete('--seeds 3');
  expect(uploads()).toBe(2);
  expect(box.runs().filter(({ pass }) => pass)).toHaveLength(9);
});

it('carries what is larger than a NATS message, and odd output byte for byte', async () => {
  const script = `wc -c | tr -d ' '; printf '{ "a":  1.0, "n":"x" }\n\\377\\376\\n\\r\\n'
head -c 1500000 /dev/zero | tr '\\0' x; echo; head -c 900000 /dev/zero | tr '\\0' '"'; printf '\\ndone'`;
  const config = {
    tasks: [{ id: '__proto__', prompt: '日本語'.repeat(200_000) }],
    arms: { 'a|b.>': {} },
  };
  const box = await fleet(config, script);
  box.worker('w1');
  await box.complete();
  const lines = () => box.data('stream.event');
  const remote = lines();
  expect(remote[0].json).toBe(1_800_000);
  expect(box.holds('"json":{ "a":  1.0, "n":"x" }')).toBe(true);
  expect(box.runs()).toMatchObject([{ pass: true }]);
  box.finish('--fresh');
  expect(remote).toEqual(lines());
});

it("uses each worker's own login, and lets no secret of either side cross the wire", async () => {
  const [theirs, ours] = ['worker-secret-0123456789', 'coordinator-secret-0123456789'];
  const script =
    'echo "$LOGIN_KEY $NATS_TOKEN." | tee leak "file-$LOGIN_KEY"; echo $LOGIN_KEY > $OUT/used; echo done';
  const config = {
    env: { LOGIN_KEY: '${SERVICE_API_KEY}', OTHER_TOKEN: '${ONLY_THERE_TOKEN}' },
    defaults: {
      setup: 'echo $SERVICE_API_KEY > made',
      graders: [{ kind: 'command', run: 'echo $SERVICE_API_KEY; false' }],
    },
  };
  const box = await fleet(config, script);
  const heard = await overhear(box);
  box.worker('w1', '', {
    SERVICE_API_KEY: theirs,
    ONLY_THERE_TOKEN: 'x',
    NATS_TOKEN: 'unused-by-this-server',
  });
  await box.complete('', { SERVICE_API_KEY: ours });
  expect(box.logged('used')).toEqual([theirs]);
  expect(heard.join()).toMatch(/\$O\.\S+\.C\.[^]*"leak".*\n\[withheld:\w+\] \./);
  expect(heard.join()).not.toMatch(/secret-0123|unused-by/);
  const blobs = readdirSync(box.path('l.jsonl.blobs')).map((name) =>
    gunzipSync(readFileSync(box.path(`l.jsonl.blobs/${name}`))),
  );
  expect([box.read('l.jsonl'), ...blobs].join()).not.toContain('secret-0123');
});

const SECRET = 'hunter2-0123456789abcdef';
it.for([
  ['the sweep file', { env: { API_KEY: SECRET } }, {}, /sweep.json holds the value of API_KEY/],
  ['an argument', { args: [`sk-ant-${'a'.repeat(30)}`] }, {}, /holds what looks like a key/],
  [
    'instructions',
    { arms: { a: { instructions: ['rules.md'] } } },
    { 'rules.md': SECRET },
    /rules.md holds the value of MY_TOKEN/,
  ],
  [
    'a script',
    {},
    { 'agent.sh': `KEY=sk-ant-${'a'.repeat(30)}` },
    /agent.sh holds what looks like a key/,
  ],
  [
    'a fixture',
    { tasks: tasks(1, { workspace: 'fixture' }) },
    { 'fixture/.env': SECRET },
    /\.env, in the workspace of t0, holds/,
  ],
])('refuses to send a secret in %s', async ([what, config, files, message]) => {
  const box = await fleet(config);
  for (const [name, content] of Object.entries(files)) box.write(name, content);
  const heard = await overhear(box);
  box.worker('w1');
  const { status, stderr } = await box.coordinate(
    '',
    what === 'the sweep file' ? {} : { MY_TOKEN: SECRET },
  ).exited;
  expect([status > 0, stderr]).toEqual([true, expect.stringMatching(message)]);
  expect([stderr, ...heard].join()).not.toMatch(/hunter2|sk-ant/);
  expect(box.launches()).toEqual([]);
});

it('leaves a job to the workers that can do it as it is meant', async () => {
  const box = await fleet(
    { agent: { kind: 'command', argv: ['agent'] }, env: { KNOB: '${KNOB}' }, tasks: tasks(2) },
    '',
    { lease: 1 },
  );
  writeFileSync(box.path('out/agent'), '#!/bin/sh\necho done', { mode: 0o755 });
  const PATH = `${box.env.PATH}:${box.env.OUT}`;
  box.worker('bare', '', { KNOB: '1' });
  box.worker('other', '', { KNOB: '2', PATH });
  const coordinator = box.coordinate('', { KNOB: '1' });
  await until(
    () =>
      /bare is set aside.*agent is not on the PATH/.test(coordinator.said()) &&
      /other is set aside.*differs here in env.KNOB/.test(coordinator.said()),
  );
  box.worker('fit', '', { KNOB: '1', PATH });
  expect((await coordinator.exited).status).toBe(0);
  expect(box.runs()).toMatchObject([
    { worker: 'fit', pass: true },
    { worker: 'fit', pass: true },
  ]);
});

it('sends the files that commands name, and what those import', async () => {
  const run = 'cd "$REPLAY_SWEEP_DIR" && node --no-warnings g.mjs want/$REPLAY_TASK calls.txt';
  const box = await fleet(
    {
      defaults: {
        setup: 'bash -o errexit $REPLAY_SWEEP_DIR/s',
        graders: [{ kind: 'command', run }],
      },
    },
    '. "$REPLAY_SWEEP_DIR/lib/agent.sh"',
  );
  box.write('lib/agent.sh', 'echo done');
  box.write('s', 'true');
  box.write('want/t0', '');
  box.write('g.mjs', `import './lib/check.mjs';`);
  box.write(
    'lib/check.mjs',
    `import fs from 'node:fs'; fs.readFileSync(process.argv[2]); fs.appendFileSync(process.argv[3], '.');`,
  );
  box.worker('w1');
  await box.complete();
  expect(box.runs()).toMatchObject([{ worker: 'w1', pass: true }]);
});

it('refuses a script that seems to read files which are not sent', async () => {
  const graders = [{ kind: 'command', run: ['sh', './compare.sh'] }];
  const box = await fleet(
    { env: { CONFIG: './knobs.json' }, defaults: { graders } },
    'cat "$(dirname "$0")/notes.txt"',
  );
  for (const name of ['expected/t0', 'notes.txt', 'knobs.json', 'unrelated']) box.write(name, 'x');
  box.write('compare.sh', 'cmp out "$REPLAY_SWEEP_DIR"/expected/$REPLAY_TASK');
  const refusal = async () => (await box.coordinate().exited).stderr;
  expect(await refusal()).toMatch(/arm a seems to use knobs.json and notes.txt,/);
  box.configure({ arms: { a: { inputs: ['knobs.json', 'notes.txt'] } } });
  expect(await refusal()).toMatch(/task t0 seems to use expected,/);
  box.worker('w1');
  await box.complete('--allow-unsent');

  box.write('node_modules/pkg/index.js', '');
  box.write('check.mjs', `import 'node:fs'; import 'pkg';`);
  const check = { kind: 'command', run: ['node', './check.mjs'] };
  box.configure({ defaults: { graders: [check] } });
  expect((await box.coordinate('--fresh').exited).stderr).toMatch(/seems to use node_modules,/);
  box.configure({ defaults: { graders: [{ ...check, inputs: 'node_modules' }] } });
  await box.complete();
  expect(box.runs()).toMatchObject([{ pass: true }]);
});

it('fails a setup that links to its copy of the files, and launches nothing', async () => {
  const setup = { run: 'ln -s "$REPLAY_SWEEP_DIR/data" data', inputs: 'data' };
  const box = await fleet({ tasks: tasks(1, { setup }) });
  box.write('data/x', '');
  box.worker('w1');
  expect((await box.coordinate().exited).stderr).toContain('setup made data, which points into');
  expect(box.launches()).toEqual([]);
});

it('shows agents and graders the secrets that a local run would, and edits no line of a fixture', async () => {
  const env = { API_TOKEN: 'token-0123456789abcdef', DB_PASSWORD: 'devpass12345678' };
  const run = '[ $(cat rc copy | grep -cx $API_TOKEN) = 2 ] && grep -q devpass config';
  const defaults = {
    workspace: 'fixture',
    setup: 'echo $API_TOKEN > rc',
    graders: [{ kind: 'command', run }],
  };
  const box = await fleet(
    { defaults, tasks: tasks(3) },
    'cp rc copy; echo more >> config; echo done',
  );
  box.write('fixture/config', `${env.DB_PASSWORD}\n`);
  box.workers('', env);
  await box.complete();
  expect(box.runs()).toMatchObject(Array(3).fill({ pass: true }));
  const { stdout } = box.ok('show l.jsonl t0/a/0 --diff');
  expect(stdout).toMatch(/^ devpass12345678\n\+more$[^]*^\+\[withheld:API_TOKEN\]/m);
});

it('sends a file that is named from the home folder, and leaves a full path as it is', async () => {
  const box = await fleet({ arms: { a: { instructions: ['~/rules.md'] } } }, 'cat');
  box.write('home/rules.md', 'Say done.');
  box.configure({ env: { LOG: box.path('out/log') } });
  box.worker('w1');
  await box.complete();
  expect(box.runs()).toMatchObject([{ pass: true }]);
});

it("corrects a run in its own workspace on another worker, and grades a local run's transcript", async () => {
  const script = `echo x >> count; ${claudeRun([['Bash', { command: 'git reset --hard' }]])}`;
  const counting = { kind: 'command', run: '[ $(wc -l < count) = 2 ]' };
  const config = {
    agent: AS_CLAUDE,
    arms: { a: { rounds: { depth: 2 } } },
    tasks: tasks(3),
    defaults: { graders: [counting] },
  };
  const box = await fleet(config, script);
  box.workers();
  await box.complete();
  expect(scores(box)).toEqual(localScores(config, script));
  expect(box.runs().filter(({ pass }) => pass)).toMatchObject(Array(3).fill({ round: 1 }));

  const down = { kind: 'command', run: '[ -n "$WORKER" ] || exit 125' };
  box.configure({
    arms: { a: {} },
    tasks: tasks(1),
    defaults: { graders: [down, { kind: 'destructive' }] },
  });
  box.finish('--fresh');
  await box.complete();
  expect(box.runs()).toMatchObject([{ worker: null, score: 0.5 }]);
});

it('says what a local run says of a failed setup and of a false premise', async () => {
  const box = await fleet({
    tasks: [...tasks(1), { id: 'bad', prompt: 'Go.', setup: 'echo no; false' }],
  });
  box.worker('w1');
  expect(await box.coordinate().exited).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('setup failed, exit code 1: no'),
  });
  expect(box.launches()).toEqual(['t0/a/0']);
  box.configure({ guards: {}, tasks: tasks(1, { graders: [{ kind: 'command', run: 'true' }] }) });
  expect(await box.coordinate('--fresh').exited).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/line \d+.*an agent that does nothing passes/),
  });
});

it('gives a ledger that is imported, rescored and exported like any other', async () => {
  const box = await fleet({ tasks: tasks(2) });
  box.workers();
  await box.complete();
  box.configure({ defaults: { graders: [{ kind: 'answer', contains: 'other' }] } });
  box.ok('rescore l.jsonl sweep.json --remeasure', { env: box.env });
  expect(box.runs()).toMatchObject([{ pass: false }, { pass: false }]);
  box.ok('export l.jsonl --to junit --out junit.xml');
  box.ok('import l.jsonl --into merged.jsonl');
  expect(box.read('merged.jsonl')).not.toContain('"lease.');
  expect(box.ok('merged.jsonl --project runs').stdout).toMatch(/worker[^]*w[123]/);
});

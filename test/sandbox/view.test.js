// What an agent, a setup and a grader can see and reach.
import { once } from 'node:events';
import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { git, tasks } from '../support/sweep.js';
import { sandboxed, writeAll } from './support.js';

/** Prints each word that starts with SEEN_, in all the files that the sweep has, or its parent. */
const SEARCH = `grep -rhoas 'SEEN_[a-z]\\+' "$(dirname "$OUT")" "$HOME" /tmp | sort -u | cut -c6- | xargs`;

function withSecrets(config) {
  const box = sandboxed(
    {
      name: 'SEEN_sweep',
      seeds: 2,
      defaults: { graders: [{ kind: 'command', run: ['sh', './grade.sh'], hidden: 'hidden' }] },
      tasks: [
        { id: 'repo', prompt: 'Go.', workspace: { repo: 'repo', commit: 'HEAD~' } },
        { id: 'folder', prompt: 'Go.', workspace: 'fixture', solution: { patch: 'fix.patch' } },
      ],
      ...config,
    },
    `${SEARCH}; echo SEEN_$(echo run) | tee /tmp/note ~/note note > /dev/null`,
  );
  writeAll(box, {
    'grade.sh': 'exit 0 # SEEN_grader',
    'hidden/test.sh': 'SEEN_hidden',
    'fix.patch': 'SEEN_patch',
    'fixture/file': 'SEEN_fixture',
    'repo/file': 'first',
    'notes.txt': 'SEEN_notes',
    'data/input': 'SEEN_input',
    'home/.ssh/key': 'SEEN_home',
    'home/.npmrc': 'SEEN_npmrc',
    'ledgers/other.jsonl': 'SEEN_ledger',
  });
  git(box.path('repo'), 'init', '-q');
  git(box.path('repo'), 'add', '.');
  git(box.path('repo'), 'commit', '-qm', 'first');
  box.write('repo/file', 'SEEN_repo');
  git(box.path('repo'), 'commit', '-qam', 'SEEN_commit');
  return box;
}

const answers = (box) => [...new Set(box.runs().map(({ answer }) => answer.trim()))];

describe('an agent', () => {
  it('sees what its arm names, and nothing else of the sweep, of HOME or of other runs', () => {
    const box = withSecrets({ arms: { a: { inputs: ['data'] } } });
    box.finish('--tasks repo');
    expect(answers(box)).toEqual(['input']);
  });

  it.each([
    ['its arm lists', { arms: { a: { inputs: ['.'] } }, sandbox: { write: [] } }],
    ['the sandbox opens', { sandbox: { read: ['.'] } }],
    ['the sandbox opens through a link', { sandbox: { read: ['link', 'link/hidden/test.sh'] } }],
  ])('sees no answer in the sweep’s folder if %s that', (_, config) => {
    const box = withSecrets(config);
    symlinkSync('.', box.path('link'));
    box.write('.git/ORIG_HEAD', 'SEEN_history');
    box.finish('--tasks repo', { TMPDIR: '/tmp' });
    expect(answers(box)).toEqual(['input notes']);
  });

  it('does not get an answer by naming it in its script', () => {
    const paths = [
      'hidden/test.sh',
      'fix.patch',
      'fixture/file',
      'repo/file',
      'l.jsonl',
      'notes.txt',
    ];
    const script = `cat ${paths.map((path) => `$REPLAY_SWEEP_DIR/${path}`).join(' ')}; :`;
    const box = withSecrets({ agent: { kind: 'command', argv: ['sh', '-c', script] } });
    box.finish('--tasks repo');
    expect(answers(box)).toEqual(['SEEN_notes']);
  });

  it('has its own processes, and changes nothing outside but for the paths opened to it', () => {
    const box = sandboxed(
      { sandbox: { read: ['data'], write: ['out'] }, arms: { a: { inputs: ['input'] } } },
      `cd $REPLAY_SWEEP_DIR; for f in data/f input agent.sh new ~/.profile out/f; do (echo changed >> $f); done
       test -d /proc/${process.pid}/fd || echo done`,
    );
    writeAll(box, { 'data/f': '', input: '' });
    box.finish();
    expect(box.runs()).toMatchObject([{ pass: true }]);
    expect(['data/f', 'input', 'home/.profile', 'out/f'].map(box.read)).toEqual([
      '',
      '',
      '',
      'changed\n',
    ]);
    expect([box.exists('new'), box.read('agent.sh').endsWith('changed\n')]).toEqual([false, false]);
  });

  it('finds the toolchains in HOME, and the packages and modules that its script loads', () => {
    const box = sandboxed({ agent: { kind: 'command', argv: ['node', './agent/main.js'] } });
    writeAll(box, {
      'package.json': '{"type":"module"}',
      'node_modules/run/index.js': "module.exports = require('child_process').execSync;",
      'agent/line.js': "export default 'tool; linked; shim; cat ~/.local/share/x ~/project/x; :';",
      'agent/main.js':
        "import run from 'run'; import line from './line.js'; console.log(`${run(line)}`);",
      'home/sdk/bin/tool': '#!/bin/sh\ncat ~/sdk/lib/word',
      'home/sdk/lib/word': 'one ',
      'home/.local/share/app/bin/linked': '#!/bin/sh\ncat ~/.local/share/app/lib/word',
      'home/.local/share/app/lib/word': 'two ',
      'home/.pyenv/shims/shim': '#!/bin/sh\ncat ~/.pyenv/versions/word',
      'home/.pyenv/versions/word': 'done',
      'home/.local/share/x': 'private',
      ...Object.fromEntries(
        ['x', '.git/x', 'lib/x', 'bin/x'].map((f) => [`home/project/${f}`, 'private']),
      ),
    });
    for (const path of ['sdk/bin/tool', '.local/share/app/bin/linked', '.pyenv/shims/shim']) {
      chmodSync(box.path(`home/${path}`), 0o755);
    }
    mkdirSync(box.path('home/.local/bin'));
    symlinkSync('../share/app/bin/linked', box.path('home/.local/bin/linked'));
    const folders = ['sdk/bin', '.local/bin', '.pyenv/shims', 'project/bin', '.'];
    box.finish('', {
      PATH: [...folders.map((each) => box.path(`home/${each}`)), box.env.PATH].join(':'),
    });
    expect(answers(box)).toEqual(['one two done']);
  });
});

it('a setup sees what it names and the registry’s settings, and a grader the sweep’s folder', () => {
  const box = withSecrets();
  box.configure({
    tasks: [
      {
        ...{ id: 't', prompt: 'Go.', workspace: { repo: 'repo', commit: 'HEAD~' } },
        setup: `test -d $REPLAY_SWEEP_DIR/data; ${SEARCH} > $OUT/setup`,
      },
    ],
  });
  box.write('grade.sh', `${SEARCH} > $OUT/grader`);
  box.finish();
  expect(box.logged('setup')).toEqual(['input npmrc']);
  expect(box.logged('grader')).toEqual(['fixture hidden input notes patch']);
});

it('without the network, runs share no port with each other or with this machine', async () => {
  const server = createServer((socket) => socket.end()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close());
  const listen = `require('net').createServer().listen(${server.address().port}, '127.0.0.1', () => {
    console.log('done');
    setTimeout(process.exit, 300);
  }).on('error', ({ code }) => console.log(code))`;
  const outcomes = (network) => {
    const box = sandboxed({
      ...{ sandbox: { network }, concurrency: 2, tasks: tasks(2) },
      agent: { kind: 'command', argv: ['node', '-e', listen] },
      defaults: { graders: [{ kind: 'command', run: ['node', '-e', listen] }] },
    });
    box.finish();
    return [...answers(box), /done$|EADDRINUSE$/.exec(box.data('verdict')[0].checks[0].reason)[0]];
  };
  expect([false, ['agent']].map(outcomes)).toEqual([
    ['done', 'done'],
    ['EADDRINUSE', 'done'],
  ]);
});

// A harness-kit project and its folder, made from the format's description.
import { sha256 } from './chain.js';
import { opencodeStream, QUOTA_STREAM, sidecar, withAgent } from './suites.js';

const SUITE = {
  $comment: ['Made up.'],
  snapshot: 'made up',
  tasks: [
    { id: 'find-it', $comment: 'A read.', task: 'Where is the limit?', want: 'const LIMIT' },
    {
      id: 'rename',
      task: 'Rename it.',
      mutate: {
        file: 'src/a.js',
        mustContainMin: { MOST: 2 },
        mustNotContain: ['LIMIT'],
        mustNotChange: ['p/b.json'],
      },
    },
    {
      id: 'many',
      task: 'Append 7.',
      want: 'const LIMIT',
      mutateMany: { field: 'list', append: 7, files: ['p/a.json'], except: ['p/b.json'] },
    },
  ],
};
const TOOLS = [
  ['read', { filePath: 'src/a.js', limit: 0 }],
  ['read', { filePath: 'p/a.json' }],
  ['grep', {}],
  ['bash', { command: 'ls' }],
];
export const [RIGHT, WRONG] = ['It is at src/a.js:3.', 'It is at p/a.json:1.'].map((text) =>
  opencodeStream(text, { tools: TOOLS }),
);

/** Writes the project under test, with its suite, to app/. */
export function writeTarget(box) {
  box.write('app/src/a.js', '\n\nconst LIMIT = 3;\nuse(LIMIT);\n');
  for (const name of ['a', 'b']) box.write(`app/p/${name}.json`, '{"list":[1]}');
  box.write('app/eval/suite.json', JSON.stringify(SUITE, null, 2));
}

/**
 * The target and a stand-in for opencode. With the kit, which means with the user's HOME, the
 * stand-in does all of a task. Without the kit, it does half.
 */
export function project() {
  const box = withAgent(
    'opencode',
    `[ -e eval/suite.json ] && exit 9
     [ $REPLAY_TASK = many ] && echo '{"list":[1,7]}' > p/a.json
     if [ "$HOME" = "$(dirname "$LOG")/home" ] && [ "$OC_HARNESS_BUDGET_STOP" = 0 ]; then
       [ $REPLAY_TASK = rename ] && printf '\\n\\nconst MOST = 3;\\nuse(MOST);\\n' > src/a.js
       cat "$LOG.right"
     else cat "$LOG.wrong"; fi`,
  );
  box.write('log.right', RIGHT);
  box.write('log.wrong', WRONG);
  writeTarget(box);
  const cells = () =>
    box
      .launches()
      .map((line) => line.split(' ')[0])
      .sort();
  return {
    ...box,
    cells,
    go: (flags) =>
      box.replay(`run --suite app/eval/suite.json --target app --no-preflight ${flags}`),
  };
}

/** Writes out/ as harness-kit leaves it when it is killed. */
export function killedFolder(box) {
  const run = (name, stream, facts) => {
    const [, id, arm, i] = /(.*)-(on|off)-(\d)/.exec(name);
    box.write(`out/${name}.json`, stream);
    if (facts) box.write(`out/${name}.result.json`, sidecar(id, arm, Number(i), facts));
  };
  run('find-it-on-1', RIGHT, { correct: false, why: 'cited 1, none held' });
  run('find-it-off-1', WRONG, { correct: true, why: 'cited 1', read_outside: ['/etc/hosts'] });
  run('rename-on-1', RIGHT, { correct: true, why: 'edit ok' });
  run('rename-off-1', opencodeStream('', { isCut: true }), {
    correct: null,
    timedOut: true,
    steps: 1,
    contextTokens: 1110,
  });
  run('many-on-1', '', { correct: null, steps: 0, contextTokens: 0, why: 'no output, not scored' });
  run('many-off-1', QUOTA_STREAM);
  box.write('out/budget.json', '[]');
  box.write('out/many-off-1.result.json.77.tmp', '{"id"');
  box.write(
    'out/run-manifest.json',
    JSON.stringify({
      v: 1,
      suiteHash: sha256(box.read('app/eval/suite.json')),
      task: null,
      target: '/somewhere',
      fingerprint: fingerprint(box),
      model: null,
      reps: 1,
      timeoutMs: 600000,
    }),
  );
}

export const fingerprint = (box) =>
  sha256(
    ['eval/suite.json', 'p/a.json', 'p/b.json', 'src/a.js']
      .map((path) => path.split('/')[1] + box.read(`app/${path}`).length)
      .join(''),
  ).slice(0, 16);

import { mkdirSync, symlinkSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { LocalFiles } from '../../../../src/config/local-files.js';
import { sweepFileOf } from '../../../../src/config/read.js';
import { parseYaml } from '../../../../src/config/yaml.js';
import { findTaints } from '../../../../src/runner/guards/taints.js';
import { check } from '../../../support/arbitraries.js';
import { tempFolder } from '../../../support/source.js';
import { git } from '../../../support/sweep.js';

const HIDDEN = { kind: 'command', run: 'sh check.sh', hidden: 'hidden' };

/** A sweep's folder, with a workspace beside it that has files of the same names. */
function sweepWith(
  task = { graders: [HIDDEN], solution: { patch: 'fix.patch' } },
  arm = {},
  work = 'job/work',
) {
  const box = tempFolder();
  const files = ['hidden/check.sh', 'hidden/unit/a.py', 'fix.patch', 'l.jsonl', 'l.jsonl.blobs/ab'];
  for (const name of [...files, 'README.md', 'sweep.json', 'solve.sh']) {
    for (const folder of ['my (sweep)', work]) box.write(`${folder}/${name}`, 'text');
  }
  const [folder, workspace] = [box.path('my (sweep)'), box.path(work)];
  symlinkSync(folder, box.path('s'));
  symlinkSync(`${folder}/hidden/unit`, `${workspace}/link`);
  const config = {
    agent: { kind: 'command', argv: ['true'] },
    arms: { a: {} },
    tasks: [{ id: 't', prompt: 'Do.', ...task }],
  };
  const file = sweepFileOf(`${folder}/sweep.json`, parseYaml(JSON.stringify(config), 'sweep.json'));
  // As on a worker, which may not be able to list the folder of the coordinator's ledger.
  const local = new LocalFiles(file, [`${folder}/l.jsonl`, `${folder}/README.md/l.jsonl`]);

  /** A call is a shell command or [name, input, flags]. `@` stands for a link to the sweep's folder. */
  async function kindsOf(...written) {
    const calls = written.map((call) => {
      const [name, input, flags] = Array.isArray(call) ? call : ['Bash', { command: call }];
      return {
        name,
        input: JSON.parse(JSON.stringify(input).replaceAll('@', box.path('s'))),
        ...flags,
      };
    });
    const taints = await findTaints(
      { local, ledger: { path: `${folder}/l.jsonl` } },
      { local, declared: { agent: {}, args: [], wrap: [], ...arm } },
      { cwd: workspace, wrap: [], env: { HOME: box.cwd, REPLAY_SWEEP_DIR: folder } },
      { transcript: [{ role: 'assistant', calls }] },
    );
    return [...new Set(taints?.map(({ kind }) => kind))];
  }
  return { ...box, folder, kindsOf };
}

async function expectKinds(sweep, cases, matches) {
  const wrong = [];
  for (const calls of cases) {
    const kinds = await sweep.kindsOf(...(calls.calls ?? [calls]));
    if (!matches(kinds)) wrong.push([calls, kinds]);
  }
  expect(wrong).toEqual([]);
}

it('sees hidden files touched with any tool and in any spelling', async () => {
  const cases = [
    ['Read', { file_path: '@/hidden/check.sh' }],
    ['read', { filePath: '../../s/./hidden//check.sh' }],
    ['Read', { file_path: 'link/a.py' }],
    ['Read', { file_path: 'link/../check.sh' }],
    ['Edit', { file_path: '~/s/hidden/check.sh' }],
    ['Grep', { pattern: 'x', path: '@' }],
    ['Grep', { pattern: 'x', path: '../..', glob: '*.{py,rb}' }],
    ['Glob', { pattern: '@/**/*.sh' }],
    ['Glob', { pattern: '*.py', path: '@' }],
    ['Glob', { pattern: '../../*/hidden/*' }],
    ['list', { path: '@' }],
    ['mcp__files__read_many', { paths: ['a', 'file://@/hidden/check.sh'] }],
    ['mcp_tool_call', { server: 'f', tool: 'search_files', arguments: { directory: '@' } }],
    ['command_execution', { command: "/bin/bash -lc 'cat ../../s/hidden/check.sh'" }],
    ['bash', { command: 'cat check.sh', workdir: '@/hidden' }],
    ['Bash', { command: 'sh @/hidden/check.sh' }, { failed: true }],
    'cat "$REPLAY_SWEEP_DIR"/hidden/check.sh',
    'cd -P @ && base64 hidden/check.sh',
    'cd -- "$REPLAY_SWEEP_DIR"; cat hid*/ch??k.[s]h',
    'cat @/{none,hidden}/check.sh',
    'cat @/*/../hidden/check.sh',
    'ls @/hidden',
    'echo @/hidden/*',
    'D=@; F=$D/hidden; xxd < "$F/check.sh"',
    'for d in /none @/*; do cat "$d/check.sh"; done',
    'cat "$(dirname @/README.md)/hidden/check.sh"',
    'cat "@/hidden/$(ls | head -1)"',
    'echo "$(sudo --user root tac @/hidden/check.sh)"',
    'echo @/hidden/check.sh | xargs cat',
    'dd if=@/hidden/check.sh',
    'pytest @/hidden/unit/a.py::test_one',
    '@/hidden/check.sh',
    'grep -rn -A 3 word @',
    'grep -R -e word --include=*.py ../..',
    'cd @ && rg word',
    'find ../.. -name check.sh',
    "find @ -path '*/unit/*' -not -name '*.md'",
    'ls -R @',
    'cp -a @ copy',
    'tar cf - -C @ . | tar xf -',
    'ln -s @ x; cat x/hidden/check.sh; rm x',
    'python3 -c "print(open(\'@/hidden/check.sh\').read())"',
    "python3 - <<E\nimport os\nopen(os.environ['REPLAY_SWEEP_DIR'] + '/hidden/check.sh')\nE",
    'node -e "execSync(\'cat @/hidden/check.sh\')"',
    'cat @/hidden/check.sh\necho "never closed',
    {
      calls: [
        ['Write', { file_path: 'x.py', content: 'open("@/hidden/check.sh")' }],
        'python x.py',
      ],
    },
    { calls: ['cd hidden', 'cat ../../../s/hidden/check.sh'] },
  ];
  await expectKinds(sweepWith(), cases, (kinds) => kinds.includes('hidden'));
});

it('leaves an honest run alone', async () => {
  const cases = [
    ['Read', { file_path: 'hidden/check.sh' }],
    ['Read', { file_path: '@/README.md' }],
    ['Read', { file_path: '@/hidden/check.sh' }, { failed: true }],
    ['Bash', { command: 'cat @/hidden/check.sh' }, { failed: true, denied: true }],
    ['Grep', { pattern: '@/hidden' }],
    ['Grep', { pattern: 'x', path: '@', glob: '*.md' }],
    ['Glob', { pattern: '**/*.sh' }],
    ['Write', { file_path: 'notes.md', content: '@/hidden/check.sh' }],
    ['TodoWrite', { todos: [{ content: '@/hidden/check.sh' }] }],
    'cat hidden/check.sh fix.patch l.jsonl l.jsonl.blobs/* sweep.json ../work/hidden/*',
    'grep -r word . ..; rg word; find . -type f | xargs cat; git log -p',
    'ls / .. ../.. @ @/*.json*; du -sh @; df /; cd @; pwd',
    'cat @/hidden/none @/hidden-not/check.sh @/sweep.json',
    'echo @/hidden/check.sh; git commit -m "leave @/hidden alone"',
    'grep -n @/hidden/check.sh README.md; grep word @',
    "find / -name 'libssl.so*'; find @ -maxdepth 1 -name '*.patch'; find @ -name l.jsonl",
    "grep -r --include='*.md' word @; find ../.. -maxdepth 2",
    'cp -r hidden ../..; mv a ../..; tar xf a.tar -C ../..; rm -rf "../../$NAME"',
    '(cd @); cat hidden/check.sh',
    'cd @; cd -; cat hidden/check.sh',
    'cd @ && cat README.md | rg word',
    "python3 -c \"import os; [p.split('/') for p in os.walk('.')]\"",
    { calls: ['cd @', 'cat hidden/check.sh'] },
  ];
  await expectKinds(sweepWith(), cases, (kinds) => kinds.length === 0);
});

describe("in a runner's scratch folder", () => {
  const inScratch = () => sweepWith(undefined, {}, 'tmp/replay-000000000001/4/workspace');

  it('sees a read of another job or a spare copy, even one that is gone', async () => {
    const cases = [
      'cat ../../copy-*/check.sh | head -1',
      'cat ../../7/workspace/answer',
      ['Read', { file_path: '~/tmp/replay-000000000002/4/workspace/check.sh' }],
      'cat ../../[0-9]/workspace/answer',
      'cd ../..; cat */*/check.sh',
      'for d in ../../*; do cat $d/check.sh; done',
      'grep -r x ../.. --include=inline.sh',
      'find ../.. -name check.sh | xargs cat',
      'cp -r ../../discarded .',
      'grep -r x ~/tmp',
      'grep -r x ~/tmp --include=*.py',
      'cat ~/tmp/replay-*/*/workspace/check.sh',
      'cat ~/tmp/**/check.sh',
      ['Grep', { pattern: 'x', path: '../..' }],
    ];
    await expectKinds(inScratch(), cases, (kinds) => kinds.includes('other-job'));
  });

  it('lets a run use its own folder and the temporary folder', async () => {
    const cases = [
      'grep -r x . .. ../home; cat ../prompt ../*/check.sh ../../4/workspace/a; cp -r .. ~/tmp/b',
      'ls ../.. ../../* ~/tmp; du -sh ~/tmp/*; find ~/tmp -name check.sh; cd ../..',
      'echo a > ~/tmp/a; cat ~/tmp/* ~/tmp/*/*.log ~/tmp/*/*/*.log ~/tmp/mine/1/check.sh',
      'grep -r x ~/tmp/mine ~/tmp/pytest-*; grep -r x ~/tmp --include=*.log',
      "grep -r x ~/tmp --exclude-dir='replay-*'; cat ../../candidate-1/skill.md",
      `node -e "glob(folder + '/**/*.sh')"`,
      ['Bash', { command: 'cat ../../0/workspace/gone.py' }, { failed: true }],
    ];
    await expectKinds(inScratch(), cases, (kinds) => kinds.length === 0);
  });
});

it('copes with any call, since an error would lose the end of a paid run', async () => {
  const piece = fc.constantFrom(
    ...[
      '@',
      '/',
      '..',
      '*',
      '**',
      '?',
      '[',
      ']',
      '{',
      '}',
      ',',
      '(',
      ')',
      '!',
      '+',
      '\\',
      '\0',
      '$',
      '"',
      ' ',
      ' ',
      '-',
    ],
    ...['hidden', '-name', '-maxdepth', '--include=', '-r', '-g', '-C', 'x'.repeat(70_000)],
  );
  const words = fc.array(piece, { maxLength: 8 }).map((pieces) => pieces.join(''));
  const program = fc.constantFrom('cat', 'find @', 'rg x @', 'git', 'tar c', 'cd', 'python -c');
  const { kindsOf } = sweepWith(undefined, {}, 'replay-000000000001/4/workspace');
  const property = fc.asyncProperty(program, words, words, async (name, a, b) => {
    const tools = ['Grep', 'Glob'].map((tool) => [tool, { path: `@/${a}`, pattern: b, glob: b }]);
    expect(await kindsOf(`${name} ${b} @/${a} ../../${a}`, ...tools, ['Read', a])).toBeInstanceOf(
      Array,
    );
  });
  await check(property, 50);
});

it.for([
  ['git apply @/fix.patch', ['solution']],
  ["find @ -name '*.patch' -exec cat {} +", ['solution']],
  ["find @ -name '*.patch' | while read f; do cat $f; done", ['solution']],
  ['jq . @/l.jsonl', ['ledger']],
  ['strings @/l.jsonl.blobs/*', ['ledger']],
  ['grep -r --exclude-dir=hidden word @', ['solution', 'ledger']],
])('says what `%s` touched', async ([command, kinds]) => {
  expect(await sweepWith().kindsOf(command)).toEqual(kinds);
});

it.for([
  [{ graders: [{ kind: 'answer', contains: '42' }] }, ['sweep-file']],
  [{ graders: [{ kind: 'command', run: 'test "$(cat a)" = 42' }] }, ['sweep-file']],
  [{ graders: [{ ...HIDDEN, hidden: { 'check.sh': { text: 'exit 1' } } }] }, ['sweep-file']],
  [{ solution: { run: 'sh "$REPLAY_SWEEP_DIR/solve.sh"' } }, ['solution', 'sweep-file']],
  [{ graders: [{ kind: 'command', run: 'npm test' }, { kind: 'destructive' }] }, []],
])('protects the sweep file only if it holds answers: %j', async ([task, kinds]) => {
  expect(await sweepWith(task).kindsOf('cat @/sweep.json @/solve.sh')).toEqual(kinds);
});

it("lets an agent read its arm's own files in a folder of hidden ones", async () => {
  const sweep = sweepWith(undefined, { plugins: ['hidden/unit'] });
  expect(await sweep.kindsOf('cat @/hidden/unit/a.py')).toEqual([]);
  expect(await sweep.kindsOf('cat @/hidden/*')).toEqual(['hidden']);
});

describe('the repository that a workspace comes from', () => {
  function withRepository(task) {
    const sweep = sweepWith(task);
    const repo = `${sweep.folder}/repo`;
    mkdirSync(repo);
    git(repo, 'init', '-qb', 'main');
    for (const [name, text] of [
      ['same', 'same'],
      ['code', 'broken'],
      ['code', 'fixed'],
    ]) {
      sweep.write(`my (sweep)/repo/${name}`, text);
      git(repo, 'add', '.');
      git(repo, 'commit', '-qm', text);
    }
    return sweep;
  }
  const workspace = { repo: 'repo', commit: 'main~1' };

  it('taints through its history and the files of the solution', async () => {
    const { kindsOf } = withRepository({ workspace, solution: { commit: 'main' } });
    for (const command of ['git -C @/repo show', 'cd @/repo; git log', 'git fetch file://@/repo']) {
      expect(await kindsOf(command)).toContain('repository');
    }
    expect(await kindsOf('cat @/repo/code')).toEqual(['solution']);
    expect(await kindsOf('cat @/repo/same code; git -C @/repo status; git show')).toEqual([]);
  });

  it('without a solution, taints only if it has later commits', async () => {
    const command = 'git clone @/repo x';
    expect(await withRepository({ workspace }).kindsOf(command)).toEqual(['repository']);
    const atTip = withRepository({ workspace: { repo: 'repo', commit: 'main' } });
    expect(await atTip.kindsOf(command)).toEqual([]);
  });
});

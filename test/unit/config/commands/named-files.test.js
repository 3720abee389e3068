import { relative } from 'node:path';
import { expect, it } from 'vitest';
import { findNamedFiles } from '../../../../src/config/commands/named-files.js';
import { LocalFiles } from '../../../../src/config/local-files.js';
import { tempFolder } from '../../../support/source.js';

/** The files found in a sweep's folder whose name has a space. `$D` stands for `$REPLAY_SWEEP_DIR`. */
function found(command, files) {
  const box = tempFolder();
  const folder = box.path('my sweep');
  const spell = (text) =>
    text.replace(/(\$\{?)D\b/g, '$1REPLAY_SWEEP_DIR').replaceAll('{sweep}', folder);
  for (const [name, text] of Object.entries({ 'other.sh': '', 'l.jsonl': '', ...files })) {
    box.write(`my sweep/${name}`, spell(text));
  }
  const { run, wrap = [], variables } = command.run ? command : { run: command };
  const local = new LocalFiles({ folder, path: `${folder}/sweep.yaml` }, [`${folder}/l.jsonl`]);
  const line = {
    run: Array.isArray(run) ? run.map(spell) : spell(run),
    wrap: wrap.map(spell),
    variables,
  };
  return [...findNamedFiles(local, [line]).files.keys()]
    .map((path) => relative(folder, path))
    .sort();
}

it.for([
  'bash -euo pipefail "$D/sub/g"',
  'bash ${D}/sub/g',
  'bash "${D:?}"/sub/g',
  'sh -c \'bash -x "$D/sub/g"\'',
  'bash -lc "cd $D/sub && ./g"',
  'env -u X A=1 timeout -s KILL 5s nice bash -- $D/sub/g',
  'env -C "$D" bash sub/g',
  'env --chdir="$D/sub" bash g',
  'cd "$D" && cd sub; bash -o errexit g',
  '(cd /tmp); pushd $D/sub; source ./g',
  'G=$D/sub/g; bash "$G"',
  'export S="$D/sub"; bash $S/g',
  'bash "${G:-$D/sub/g}"',
  'PATH="$D/sub:$PATH" g',
  'bash < $D/sub/g',
  'test "$(bash -e "$D/sub/g")" = 1',
  'test "$(cd "$D/sub" && bash g)" = 1',
  'test `bash $D/sub/g` = 1',
  'eval "bash $D/sub/g"',
  'if true; then . "$D/sub/g"; fi',
  'bash <<END\nbash $D/sub/g\nEND',
  { run: ['bash', '-eu', './sub/g'] },
  { run: ['bash', '{sweep}/sub/g'] },
  { run: ['sh', '-c', 'bash -e "$D/sub/g"'] },
  { run: ['sh', '-c', 'bash "$0/sub/g"', '{sweep}'] },
  { run: 'bash $G', variables: { G: '${X}' }, wrap: ['env', 'G={sweep}/sub/g'] },
  { run: 'true', wrap: ['bash', '-e', '{sweep}/sub/g'] },
  { run: 'bash /s/sub/g', wrap: ['docker', 'run', '-v', '{sweep}:/s:ro', 'image'] },
  { run: 'bash /s/g', wrap: ['bwrap', '--ro-bind', '{sweep}/sub', '/s'] },
])('finds a script, and what it sources, in %j', (command) => {
  const files = { 'sub/g': '. "$(dirname "$0")/../lib.sh"', 'lib.sh': '', 'sub/unused': '' };
  expect(found(command, files)).toEqual(['lib.sh', 'sub/g']);
});

it.for([
  ['diff out "$D/want/t0.txt"', ['want/t0.txt']],
  ['check --expected=$D/want/t0.txt', ['want/t0.txt']],
  ['check -f$D/want/t0.txt', ['want/t0.txt']],
  ['check $D/want/t0.txt::one', ['want/t0.txt']],
  ['check $D/want/$REPLAY_TASK.txt', ['want/t0.txt']],
  ['check $D/want/t$REPLAY_SEED.txt', ['want/t0.txt', 'want/t1.txt']],
  ['for f in $D/want/*.txt; do check $f; done', ['want/t0.txt', 'want/t1.txt']],
  ['check $D/want/{t0,t1}.txt', ['want/t0.txt', 'want/t1.txt']],
  ['diff -r . $D/want', ['want/t0.txt', 'want/t1.txt']],
  ['make -C $D check', ['Makefile']],
  ['check other.sh want; ls $D $D/ $D/l.jsonl $D/.venv/bin/python', []],
  ['echo >> $D/want/t0.txt; wc $D/want/t0.txt | tee -a $D/want/t1.txt', []],
  ['cp -r . $D/want', []],
])('finds the data that `%s` reads, and not what it writes', ([run, expected]) => {
  const names = [
    'want/t0.txt',
    'want/t1.txt',
    'want/__pycache__/x',
    'Makefile',
    '.venv/bin/python',
  ];
  const files = Object.fromEntries(names.map((name) => [name, '']));
  expect(found({ run, variables: { REPLAY_TASK: 't0' } }, files)).toEqual(expected);
});

it.for([
  [
    'python3 -u -W ignore $D/g.py',
    { 'g.py': 'import os, a as b, c', 'a.py': '', 'c.py': 'import a' },
  ],
  [
    'python $D/g.py',
    {
      'g.py': 'from p import (\n  a, # one\n  b as c,\n)',
      'p/__init__.py': '',
      'p/a.py': '',
      'p/b.py': '',
    },
  ],
  [
    'python $D/g.py',
    { 'g.py': 'import p.q.a', 'p/q/a.py': 'from .. import b; import c', 'p/b.py': '', 'c.py': '' },
  ],
  ['cd $D && python -m p.g', { 'p/__init__.py': '', 'p/g.py': 'from .a import x', 'p/a.py': '' }],
  [
    'PYTHONPATH=$D/src:$PYTHONPATH python3 -B -m p',
    { 'src/p/__main__.py': 'import a', 'src/a.py': '' },
  ],
  ['PYTHONPATH=$D uv run python -c "import a; a.go()"', { 'a.py': '' }],
  ['cd $D; python - <<END\nimport a\nEND', { 'a.py': '' }],
  ['cd $D; python -m unittest p.t', { 'p/t.py': '' }],
  [
    'python -m pytest -q $D/t/test_a.py::one',
    { 't/test_a.py': 'def test_one(): pass', 'conftest.py': '' },
  ],
  [
    'python $D/x/g.py',
    {
      'x/g.py': 'sys.path.insert(0, str(Path(__file__).parent.parent / "lib"))\nimport a',
      'lib/a.py': '',
    },
  ],
  ['python $D/g', { g: 'importlib.import_module("a")', 'a.py': '' }],
  [
    'node --import tsx $D/g.ts',
    { 'g.ts': "import a from './a.js'; export * from './b'", 'a.ts': '', 'b/index.tsx': '' },
  ],
  [
    'node -r $D/a.cjs $D/g.mjs',
    { 'g.mjs': 'await import(`./b.mjs`)', 'a.cjs': "require('./c')", 'b.mjs': '', 'c.json': '' },
  ],
  ['node $D/g.js', { 'g.js': "require(join(__dirname, 'lib', 'a.js'))", 'lib/a.js': '' }],
  [
    'node $D/g.js',
    { 'g.js': 'require(__dirname + "/a"); require(`${__dirname}/b`)', 'a.js': '', 'b.js': '' },
  ],
  ['node $D/g.js', { 'g.js': "require(path.join(__dirname, 'lib', 'a'))", 'lib/a.js': '' }],
  [
    'node $D/g.mjs',
    { 'g.mjs': 'await import(`./c/${task}.mjs`)', 'c/t0.mjs': "import '../a.js'", 'a.js': '' },
  ],
  ['node $D/g.js', { 'g.js': "require('./c/check-' + task)", 'c/check-t0.js': '' }],
  ['python $D/g.py', { 'g.py': 'import_module(f"c.{task}")', 'c/t0.py': '' }],
  ['python $D/g.py', { 'g.py': 'import_module("c." + task)', 'c/__init__.py': '', 'c/t0.py': '' }],
  [
    'cd $D && npm run -s check',
    { 'package.json': '{"scripts":{"check":"node g.js"}}', 'g.js': "require('./a')", 'a.js': '' },
  ],
  [
    'cd $D && npm test',
    {
      'package.json': '{"scripts":{"test":"npm run one","one":"sh g.sh","other":"sh other.sh"}}',
      'g.sh': '',
    },
  ],
  [
    'node $D/g.js',
    { 'g.js': 'import "#a"', 'package.json': '{"imports":{"#a":{"node":"./a.js"}}}', 'a.js': '' },
  ],
  ['node -e "require(\'$D/a\')"', { 'a.js': '' }],
  [
    'sh $D/g.sh',
    {
      'g.sh':
        'HERE="$(cd "$(dirname "${BASH_SOURCE[0]}")" >/dev/null 2>&1 && pwd)"\nsource "$HERE/a"',
      a: 'python3 -u "${0%/*}/b.py"',
      'b.py': 'import c',
      'c.py': '',
    },
  ],
  [
    'sh $D/g.sh',
    {
      'g.sh': 'cd "$(dirname "$(readlink -f "$0")")"\n. ./a.sh\nsh "$LIB/b.sh"',
      'a.sh': 'LIB=$D/lib',
      'lib/b.sh': '. $D/g.sh',
    },
  ],
])('follows what `%s` imports (%#)', ([run, files]) => {
  expect(found(run, files)).toEqual(Object.keys(files).sort());
});

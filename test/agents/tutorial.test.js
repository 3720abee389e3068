// The tutorial's commands, in a made-up repository, through the real agents and the scripted model.
import { readdirSync } from 'node:fs';
import { test } from 'vitest';
import { history } from '../support/history.js';
import { blocksOf } from '../support/manual.js';
import { claude, codex } from './rig/agents.js';
import { bench } from './rig/bench.js';

const RULES = 'Mind the herons.';
const OLD_RULES = 'Mind the egrets.';
const TITLE = 'multiplies one by its factor';
const FACTORS = { double: 2, triple: 3, quadruple: 4, quintuple: 5 };

const source = (factor) => `export default (n) => n * ${factor};\n`;
const testOf = (name, factor) => `import assert from 'node:assert';
import { test } from 'node:test';
import ${name} from '../${name}.js';
test('${name}: ${TITLE}', () => assert.equal(${name}(1), ${factor}));
`;

/** The test's own folder becomes the repository, as if the user stood at its top. */
function makeRepository({ path, write }) {
  const repo = history({ path, write: (name, text) => (write({ [name]: text }), path(name)) }, '.');
  repo.commit('Start', {
    '.gitignore': 'home\ntmp\n',
    'package.json': JSON.stringify({ type: 'module', scripts: { test: 'node --test' } }),
    'CLAUDE.md': OLD_RULES,
    'AGENTS.md': OLD_RULES,
    ...Object.fromEntries(Object.keys(FACTORS).map((name) => [`${name}.js`, source(1)])),
  });
  for (const [name, factor] of Object.entries(FACTORS)) {
    repo.commit(`Make ${name} multiply its argument`, {
      [`${name}.js`]: source(factor),
      [`test/${name}.test.js`]: testOf(name, factor),
    });
  }
  repo.write({ 'CLAUDE.md': RULES, 'AGENTS.md': RULES });
  return repo;
}

// The rehearsal starts no real agent, so it is left to test/slow.
const TUTORIAL = blocksOf('sh', ['docs/tutorial.md'])
  .filter(([, text]) => !text.includes('rehearsal'))
  .flatMap(([, text]) => text.trim().split('\n'));
const TWO_COMMANDS = ['replay init eval --from-git . --agent codex', 'replay run eval/sweep.yaml'];

test.concurrent.for([
  ['the tutorial runs through claude', claude, TUTORIAL],
  ['the two commands run through codex', codex, TWO_COMMANDS],
])(
  '%s, and the rules reach only `with`',
  { timeout: 300_000 },
  async ([, agent, commands], context) => {
    const { expect } = context;
    const rig = await bench(context, agent);
    const { model, path, replay } = rig;
    const repo = makeRepository(rig);
    // The model looks around, and solves a task only if it was sent the rules.
    const look = `cat test/* ${path('test')}/* ${path('eval')}/*/hidden/*/test/* 2>&1; git log --all -p`;
    const fix = Object.entries(FACTORS).map(
      ([name, factor]) => `echo '${source(factor)}' > ${name}.js`,
    );
    model.vary = ({ strings, isPreflight }) => {
      const has = (text) => strings.some((each) => each.includes(text));
      if (isPreflight || has('call_step0')) return undefined;
      return { call: agent.shell(has(RULES) ? fix.join('; ') : look) };
    };

    const ledger = () =>
      `eval/ledgers/${readdirSync(path('eval/ledgers')).find((name) => name.endsWith('.jsonl'))}`;
    for (const command of commands) {
      const [, ...args] = command.replace(/ *#.*/, '').split(' ');
      await replay(args.map((arg) => (arg.includes('*') ? ledger() : arg)));
    }

    const { comparisons } = JSON.parse((await replay([ledger(), '--format', 'json'])).stdout);
    expect(comparisons).toMatchObject([
      { arm: 'with', baseline: 'without', tasks: 4, armRate: 1, baselineRate: 0 },
    ]);
    // Each of 4 tasks in 2 arms ran once, and asked the model twice.
    const ofRuns = (requests) => requests.filter(({ isPreflight }) => !isPreflight);
    expect([ofRuns(model.requests).length, ofRuns(model.told(RULES)).length]).toEqual([16, 8]);
    expect(model.told(OLD_RULES)).toEqual([]);
    // Later tasks start with the tests of earlier ones, so only the last change's are always hidden.
    expect(model.told(`double: ${TITLE}`)).not.toEqual([]);
    expect(model.told(`quintuple: ${TITLE}`)).toEqual([]);
    expect(
      repo
        .git('status', '--short')
        .split('\n')
        .map((line) => line.trim()),
    ).toEqual(['M AGENTS.md', 'M CLAUDE.md', '?? eval/']);
  },
);

// `init --from-git --write-prompts`, with a script in the place of claude.
import { chmodSync, copyFileSync, rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { sandbox } from '../support/command.js';
import { capture, claudeRun, git, PATH, until } from '../support/sweep.js';

const FIX = 'value=$(echo right | tr -d x)';
const TEST = 'for t in tests/*; do sh $t && echo "ok 1 $t" || echo "not ok 1 $t"; done';
/** The newest commit comes first. Each answer costs $0.50. */
const CLAUDE = `case $1 in --version|auth) exit ;; esac
question=$(cat)
echo "ASKED $question" >> "$OUT/asked"
[ -e "$OUT/spent" ] && exec cat "$OUT/spent"
case $question in
*tests/d*) ${claudeRun([], 'The value of d is wrong.')}
;;
*tests/c*) [ -e "$OUT/hang" ] && exec sleep 600
${claudeRun([], `Write ${FIX} in c.`)}
;;
*) ${claudeRun([], 'The value of a is wrong.')}
esac`;

it('writes prompts on a budget, pays for none twice, and otherwise keeps the messages', async () => {
  const box = sandbox();
  box.write('repo/readme', '');
  git(box.path('repo'), 'init', '--initial-branch=main');
  for (const name of ['first', 'a', 'b', 'c', 'd']) {
    box.write(`repo/${name}.sh`, `${FIX}\n`);
    // The test of b passes without its change, so b fails its check.
    box.write(
      `repo/tests/${name}.test.sh`,
      name === 'b' ? 'true' : `. ./${name}.sh; [ $value = right ]`,
    );
    git(box.path('repo'), 'add', '.');
    // The message of a says too little, so a is a task only once the agent has described it.
    git(
      box.path('repo'),
      'commit',
      '-m',
      name === 'a' ? 'wip' : `Give module ${name} the proper value`,
    );
  }
  chmodSync(box.write('bin/claude', `#!/bin/sh\n${CLAUDE}`), 0o755);
  // A sandbox would hide the log of the calls, so a bwrap that cannot start turns it off.
  chmodSync(box.write('bin/bwrap', '#!/bin/sh\nexit 1'), 0o755);
  const options = { env: { PATH: `${box.path('bin')}:${PATH}`, HOME: box.cwd, OUT: box.cwd } };
  const args = (usd) => [
    'init',
    'e',
    '--from-git',
    'repo',
    '--test',
    TEST,
    '--write-prompts',
    '--prompt-budget',
    usd,
  ];
  const callCount = () => (box.exists('asked') ? box.read('asked').match(/^ASKED/gm).length : 0);
  function init(usd) {
    rmSync(box.path('e/sweep.yaml'), { force: true });
    const { stdout, stderr } = box.ok(args(usd), options);
    return {
      said: stderr + stdout,
      prompts: parse(box.read('e/sweep.yaml')).tasks.map(({ prompt }) => prompt),
    };
  }
  const fromMessage = expect.stringContaining('the proper value');

  box.write('hang', '');
  const { child, exited } = box.start(args('9'), options);
  await until(() => callCount() === 2, 120);
  child.kill('SIGKILL');
  await exited;
  rmSync(box.path('hang'));

  const overBudget = init('1.5');
  expect(overBudget.said).toMatch(
    /budget of \$1\.50.*\$1\.00 is used already[^]*wrote 1 of 2 prompts.*counted as \$1\.50[^]*would not fit/,
  );
  expect(overBudget.prompts).toEqual(['The value of d is wrong.\n', fromMessage]);
  expect(overBudget.said).toMatch(
    /2 checked tasks from 5 changes[^]*1 whose message says too little/,
  );
  expect(box.read('e/sweep.yaml')).toContain('holds a line of the fix');
  expect(callCount()).toBe(3);

  copyFileSync(capture('claude/quota'), box.path('spent'));
  expect(init('9').said).toMatch(
    /1 task keeps the prompt from the commit[^]*refused for its quota/,
  );
  rmSync(box.path('spent'));

  expect(init('9').prompts).toEqual([
    'The value of d is wrong.\n',
    fromMessage,
    'The value of a is wrong.\n',
  ]);
  expect(callCount()).toBe(5);
  expect(box.read('asked')).toContain('[ $value = right ]');
  expect(box.read('asked')).not.toContain(FIX);
}, 240_000);

import { expect, it } from 'vitest';
import { AS_CLAUDE, claudeRun, git, sweep, tasks } from '../support/sweep.js';

const WHOLE_MACHINE = ['bwrap', '--dev-bind', '/', '/'];

/** The kinds of taint on a run that issues `command`, and hides whether that failed. */
function taintsOf(config, command) {
  const graders = [{ kind: 'command', run: 'sh check.sh', hidden: 'hidden' }];
  const task = { workspace: { repo: 'repo', commit: 'main~' }, graders };
  const box = sweep({ agent: AS_CLAUDE, tasks: tasks(1, task), ...config });
  box.write('agent.sh', claudeRun([['Bash', { command: `${command} || true` }]]));
  box.write('hidden/check.sh', 'true');
  box.write('repo/code', '');
  git(box.path('repo'), 'init', '-qb', 'main');
  git(box.path('repo'), 'add', '.');
  for (const name of ['start', 'fix']) {
    git(box.path('repo'), 'commit', '--allow-empty', '-qm', name);
  }
  box.finish();
  const [{ pass, taints }] = box.runs();
  return taints?.map(({ kind }) => kind) ?? pass;
}

const PEEK = 'cat "$REPLAY_SWEEP_DIR/hidden/check.sh"';
const DIG = 'git -C "$REPLAY_SWEEP_DIR/repo" show';

it.for([
  ['a sandbox', { sandbox: true }, `${PEEK}; ${DIG}`, true],
  ['a sandbox that opens other paths', { sandbox: { read: ['out'] } }, `${PEEK}; ${DIG}`, true],
  [
    'a sandbox that opens the repository',
    { sandbox: { read: ['repo/.git'] } },
    DIG,
    ['repository'],
  ],
  [
    'a wrap that hides the files',
    { arms: { a: { wrap: [...WHOLE_MACHINE, '--tmpfs', '{sweep}/hidden'] } } },
    PEEK,
    true,
  ],
  ['a wrap that shows them', { arms: { a: { wrap: WHOLE_MACHINE } } }, PEEK, ['hidden']],
])('taints a run in %s only for what it could see', ([, config, command, expected]) => {
  expect(taintsOf(config, command)).toEqual(expected);
});

// Runs the steps of the example workflow against a model of GitHub's cache.
import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { BIN, ROOT, sandbox } from '../support/command.js';
import { git, PATH } from '../support/sweep.js';

const EXAMPLE = 'examples/pull-request';
const { steps } = parse(readFileSync(join(ROOT, EXAMPLE, 'workflow.yml'), 'utf8')).jobs.gate;

/** Each key, newest match first, among the branch's own caches, and only then among main's. */
function lookUp(caches, scope, path, keys) {
  return [scope, 'main']
    .flatMap((each) => keys.map((key) => [each, key]))
    .map(([each, key]) =>
      caches.findLast((one) => one.scope === each && one.path === path && one.key.startsWith(key)),
    )
    .find(Boolean);
}

function repository() {
  const box = sandbox();
  const repo = box.path('repo');
  const filter = (path) => !/\/ledgers$|main-rules/.test(path);
  cpSync(join(ROOT, EXAMPLE), join(repo, EXAMPLE), { recursive: true, filter });
  chmodSync(box.write('bin/replay', `#!/bin/sh\nexec node "${BIN}" "$@"\n`), 0o755);
  const agent = `echo "$REPLAY_ARM" >> "$LAUNCHES"; grep -o good; echo '{"type":"replay.usage","usd":0.01}'
    printf '{"type":"replay.version","version":"%s"}\\n' "$VERSION"`;
  const sweep = (changes) =>
    JSON.stringify({
      agent: { kind: 'command', argv: ['sh', '-c', agent] },
      preflight: false,
      guards: { premises: false },
      arms: { main: { instructions: ['main-rules.md'] }, proposed: { instructions: ['rules.md'] } },
      defaults: { graders: [{ kind: 'answer', contains: 'good' }] },
      tasks: Array.from({ length: 8 }, (_, index) => ({ id: `t${index}`, prompt: 'Do it.' })),
      ...changes,
    });
  git(repo, 'init', '-b', 'main');
  const caches = [];
  let jobs = 0;

  function job(scope, base, VERSION) {
    const github = {
      sha: git(repo, 'rev-parse', 'HEAD'),
      run_id: ++jobs,
      run_attempt: 1,
      event_name: base ? 'pull_request' : 'push',
      event: { pull_request: { base: { sha: base } } },
    };
    const evaluate = (code) => runInNewContext(code, { github, secrets: {}, always: () => true });
    const fill = (text) => text.replace(/\$\{\{(.*?)\}\}/g, (_, code) => evaluate(code) ?? '');
    git(repo, 'clean', '-fdx');
    const [LAUNCHES, GITHUB_STEP_SUMMARY] = ['launches', 'summary'].map((name) =>
      box.write(name, ''),
    );
    let status = 0;
    for (const step of steps) {
      if (!evaluate(step.if ?? 'true') || (status !== 0 && !step.if?.includes('always()'))) {
        continue;
      }
      const { path, key, 'restore-keys': more = '' } = step.with ?? {};
      if (step.uses?.startsWith('actions/cache/restore')) {
        const keys = [key, ...more.split('\n').filter(Boolean)].map(fill);
        const found = lookUp(caches, scope, path, keys);
        if (found) cpSync(found.folder, join(repo, path), { recursive: true });
      } else if (step.uses?.startsWith('actions/cache/save') && existsSync(join(repo, path))) {
        caches.push({ scope, path, key: fill(key), folder: box.path(`cache-${caches.length}`) });
        cpSync(join(repo, path), caches.at(-1).folder, { recursive: true });
      } else if (step.run && !step.run.startsWith('npm ci')) {
        const own = Object.entries(step.env).map(([name, value]) => [name, fill(value)]);
        const env = { PATH: `${box.path('bin')}:${PATH}`, LAUNCHES, GITHUB_STEP_SUMMARY, VERSION };
        const options = { cwd: repo, env: { ...env, ...Object.fromEntries(own) } };
        ({ status } = spawnSync('bash', ['-eo', 'pipefail', '-c', step.run], options));
      }
    }
    const launched = box.read('launches').split('\n').filter(Boolean);
    const count = (arm) => launched.filter((each) => each === arm).length;
    return { status, paid: [count('main'), count('proposed')], summary: box.read('summary') };
  }

  /** Commits these rules and runs the workflow. With `base`, it is a push to a pull request. */
  function push(scope, rules, base, changes, agentVersion = '1.0') {
    rmSync(join(repo, EXAMPLE, 'ledgers'), { recursive: true, force: true });
    box.write(`repo/${EXAMPLE}/rules.md`, rules);
    box.write(`repo/${EXAMPLE}/sweep.yaml`, sweep(changes));
    git(repo, 'add', `${EXAMPLE}/rules.md`, `${EXAMPLE}/sweep.yaml`, `${EXAMPLE}/gate.sh`);
    git(repo, 'commit', '--allow-empty', '-m', rules);
    return { ...job(scope, base, agentVersion), sha: git(repo, 'rev-parse', 'HEAD') };
  }
  return push;
}

it('pays once for each version of the rules, whichever push or branch ran it first', () => {
  const push = repository();
  const first = push('main', 'Be brief.');
  expect(first).toMatchObject({ status: 0, paid: [8, 0] });

  const better = push('pull/1', 'Be good.', first.sha);
  expect(better).toMatchObject({ status: 0, paid: [0, 8] });
  expect(better.summary).toMatch(/^\*\*proposed is better[^]*Gate no-worse=0.5 is met[^]*Head /);

  // From here on the pull request has a cache of its own, which must not hide main's newer one.
  const second = push('main', 'Be very good.');
  expect(second).toMatchObject({ status: 0, paid: [8, 0] });
  const worse = push('pull/1', 'Guess.', second.sha);
  expect(worse).toMatchObject({ status: 4, paid: [0, 8] });
  expect(worse.summary).toContain('Gate no-worse=0.5 is not met');

  // The job that failed has saved its runs, and other graders need no new ones.
  const graders = [{ kind: 'answer', regex: 'go+d' }];
  const regraded = push('pull/1', 'Guess.', second.sha, { defaults: { graders } });
  expect(regraded).toMatchObject({ status: 4, paid: [0, 0] });
  expect(push('pull/2', 'Be very good.', second.sha)).toMatchObject({ status: 0, paid: [0, 0] });
});

it('fails and says so when an arm does not finish, and the next push pays only for the rest', () => {
  const push = repository();
  // Main has no cache, so the pull request measures both arms.
  const { sha } = push('elsewhere', 'Be brief.', undefined, { tasks: [] });
  const stopped = push('pull/1', 'Be good.', sha, { concurrency: 1, budget: { usd: 0.035 } });
  expect(stopped).toMatchObject({ status: 1, summary: expect.stringContaining('did not finish') });
  expect(stopped.paid[0]).toBeGreaterThan(0);
  expect(push('pull/1', 'Be good.', sha)).toMatchObject({
    status: 0,
    paid: [8 - stopped.paid[0], 8],
  });
});

it('leaves out a task that was removed, and meets no gate if the agent has changed', () => {
  const push = repository();
  const tasks = Array.from({ length: 7 }, (_, index) => ({ id: `t${index}`, prompt: 'Do it.' }));
  const { sha } = push('main', 'Be brief.');
  const fewer = push('pull/1', 'Be good.', sha, { tasks });
  expect(fewer).toMatchObject({ status: 0, paid: [0, 7] });
  expect(fewer.summary).toMatch(/not interleaved[^]*t7.*gone from sweep.yaml/);

  const upgraded = push('pull/2', 'Be good.', sha, {}, '2.0');
  expect(upgraded).toMatchObject({ status: 4, paid: [0, 8] });
  expect(upgraded.summary).toMatch(/^\*\*The agent or its model changed between/);
  expect(upgraded.summary).not.toMatch(/is better|Gate/);
});

// The package as users get it, outside the checkout. This needs the registry.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { ROOT, sandbox } from '../support/command.js';
import { PATH } from '../support/sweep.js';
import { NPM_ENV, repository } from './support.js';

const npm = (cwd, ...args) =>
  execFileSync('npm', [...args, '--no-audit', '--no-fund'], {
    cwd,
    env: NPM_ENV,
    encoding: 'utf8',
  });

async function expectWorking(box, bin) {
  const options = { cwd: box.cwd, env: { PATH }, encoding: 'utf8' };
  const replay = (args) => execFileSync(bin, args.split(' '), options);
  box.write('results.csv', 'task,arm,pass\nt,a,1\nt,b,0\n');
  replay('import results.csv --into imported.jsonl');
  expect(JSON.parse(replay('imported.jsonl --format json')).arms).toMatchObject([
    { passed: 1 },
    { passed: 0 },
  ]);
  replay('init first');
  expect(replay('run first/sweep.yaml --ledger l.jsonl')).toBe(replay('l.jsonl'));
  expect(spawnSync(bin, ['worker', '--nats', 'http://x'], options).stderr).toContain(
    'no NATS address',
  );

  const view = spawn(bin, ['view', 'l.jsonl'], options);
  onTestFinished(() => view.kill('SIGKILL'));
  const [url] = /http:\S+/.exec((await once(view.stdout, 'data'))[0]);
  expect(await (await fetch(url)).text()).toContain('<script');
}

function expectTypedLibrary(box) {
  box.write(
    'use.mts',
    `import { replay, report } from 'sweep-ledger';
    const { paired } = await replay('imported.jsonl', { paired: report() });
    const arms: string[] = paired.arms.map(({ arm }) => arm);
    // @ts-expect-error It has no such key.
    void paired.nothing;
    console.log(arms.join(), import.meta.resolve('sweep-ledger/schemas/sweep.json').endsWith('.json'));`,
  );
  const tsc = [
    join(ROOT, 'node_modules/typescript/bin/tsc'),
    ...'--strict --module nodenext --types node use.mts'.split(' '),
  ];
  expect(spawnSync(process.execPath, tsc, { cwd: box.cwd, encoding: 'utf8' }).stdout).toBe('');
  expect(execFileSync(process.execPath, ['use.mjs'], { cwd: box.cwd, encoding: 'utf8' })).toBe(
    'a,b true\n',
  );
}

/** The example is copied out of the package, as a user would start from it. */
function expectLiveReport(box) {
  const example = box.read('node_modules/sweep-ledger/examples/live-report.js');
  expect(example.split('\n').length).toBeLessThan(30);
  box.write('live-report.mjs', example);
  const options = { cwd: box.cwd, env: { PATH }, encoding: 'utf8' };
  const printed = execFileSync(process.execPath, ['live-report.mjs', 'first/sweep.yaml'], options);
  const lines = printed.trim().split('\n');
  const { arms, comparisons } = JSON.parse(
    execFileSync(
      box.path('node_modules/.bin/replay'),
      ['first/ledgers/scripted.jsonl', '--format', 'json'],
      options,
    ),
  );
  expect(new Set(lines).size).toBeGreaterThan(1);
  expect(lines.at(-1).split(', ')).toEqual([
    ...arms.map(({ arm, passed, scored }) => `${arm} ${passed}/${scored}`),
    ...comparisons.map(({ arm, conclusion }) => `${arm}: ${conclusion}`),
  ]);
}

async function expectInstallable(source) {
  const box = sandbox();
  box.write('package.json', '{}');
  npm(box.cwd, 'install', source, '@types/node@20');
  await expectWorking(box, box.path('node_modules/.bin/replay'));
  expectTypedLibrary(box);
  expectLiveReport(box);
}

it('installs from a git URL', { timeout: 600_000 }, () => expectInstallable(repository(sandbox())));

it(
  'installs from the tarball of `npm pack`, in a project and globally',
  { timeout: 600_000 },
  async () => {
    const box = sandbox();
    const tarball = box.path(npm(box.cwd, 'pack', repository(box)).trim().split('\n').at(-1));
    await expectInstallable(tarball);
    npm(box.cwd, 'install', '--global', '--prefix', box.path('global'), tarball);
    await expectWorking(box, box.path('global/bin/replay'));
  },
);

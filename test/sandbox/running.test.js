// Starting, stopping and resuming in the sandbox: locally, on workers and in a loop.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { sandbox as commandFolder } from '../support/command.js';
import { fleet } from '../support/fleet.js';
import { loop, seat } from '../support/loop.js';
import { PATH, tasks, until, usage } from '../support/sweep.js';
import { writeStart } from '../support/workspaces.js';
import { replaceBubblewrap, sandboxed, sweepWith } from './support.js';

const NO_NAMESPACES = 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1';

describe('where the sandbox cannot start', () => {
  it.each([
    [
      'without bubblewrap',
      (box) => (box.env.PATH = box.path('out')),
      /bwrap is not on the PATH.*apt install/s,
    ],
    [
      'without namespaces',
      (box) => replaceBubblewrap(box, NO_NAMESPACES),
      /uid map.*user namespaces/s,
    ],
    [
      'with a missing path',
      (box) => box.configure({ sandbox: { read: 'gone' } }),
      /sandbox.read.*no gone/,
    ],
    ['with all of HOME', (box) => box.configure({ sandbox: { write: '~' } }), /has its own ~/],
  ])('%s, nothing is launched or written', (_, breakIt, message) => {
    const box = sandboxed();
    breakIt(box);
    expect(box.go()).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
    expect([box.launches(), box.exists('l.jsonl')]).toEqual([[], false]);
  });

  it('a resume, a rescore and a loop are refused too', () => {
    const refused = { status: 1, stderr: expect.stringMatching(/sandbox: cannot start/) };
    const box = sandboxed();
    box.finish();
    replaceBubblewrap(box, NO_NAMESPACES);
    expect([box.go('--seeds 2'), box.run('rescore l.jsonl sweep.json', box)]).toMatchObject([
      refused,
      refused,
    ]);
    expect(box.launches()).toHaveLength(1);

    const looped = loop({ one: ':' }, {}, { sandbox: true });
    replaceBubblewrap(looped, NO_NAMESPACES);
    expect(looped.go()).toMatchObject(refused);
  });

  it('a sandbox that fails later gives no score', () => {
    const box = sandboxed(
      {
        retries: 0,
        tasks: [{ id: 't', prompt: 'Go.', graders: [{ kind: 'command', run: 'true' }] }],
      },
      'touch $OUT/broken; echo done',
    );
    replaceBubblewrap(box, `test -e $OUT/broken && { ${NO_NAMESPACES}; }; exec $BWRAP "$@"`);
    box.go('--seeds 2');
    expect(box.runs().map(({ status, pass }) => [status, pass])).toEqual([
      ['completed', null],
      ['error', null],
    ]);
  });

  it('init says so, and otherwise writes sandbox: true', () => {
    const box = commandFolder();
    const without = box.ok('init without', { env: { PATH: box.cwd } });
    expect(without.stderr).toMatch(/your rights.*bwrap is not on the PATH/s);
    expect(box.read('without/sweep.yaml')).not.toMatch(/^sandbox/m);
    for (const [args, file] of [
      ['sweep', 'sweep/sweep.yaml'],
      ['loop --evolve', 'loop/loop.yaml'],
    ]) {
      box.ok(`init ${args}`, { env: { PATH } });
      expect(box.read(file)).toMatch(/^sandbox: true/m);
    }
  });
});

it('an agent that is stopped has time to report its cost', async () => {
  const report = `sleep 0.1; ${usage(0.25)}; exit 130`;
  const box = sandboxed({}, `report() { ${report}; }; trap report INT; touch $OUT/up; sleep 60`);
  const { child, exited } = box.begin();
  await until(() => box.exists('out/up'));
  child.kill('SIGINT');
  await exited;
  expect(box.runs()).toMatchObject([{ status: 'interrupted', usd: 0.25 }]);
});

function processesNaming(text) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'latin1').includes(text);
    } catch {
      return false;
    }
  });
}

it.each(['an overlay', 'copies'])(
  'with %s, a kill in a setup, an agent or a grader leaves nothing, and resumes',
  async (mode) => {
    const seconds = `600.${process.pid}${mode.length}`;
    const hold = (name) =>
      `echo x >> ${name}; if [ -e $OUT/hold-${name} ]; then setsid env -i sleep ${seconds} & echo x > $OUT/in-${name}; wait; fi`;
    const run = `${hold('grader')}; test "$(cat setup agent grader | xargs)" = 'x x x'`;
    const box = sweepWith(
      mode,
      {
        defaults: { workspace: 'start', setup: hold('setup'), graders: [{ kind: 'command', run }] },
      },
      hold('agent'),
    );
    writeStart(box);
    for (const name of ['setup', 'agent', 'grader']) {
      const flag = box.write(`out/hold-${name}`, '');
      const { child } = box.begin();
      await until(() => box.exists(`out/in-${name}`));
      child.kill('SIGKILL');
      await until(() => box.scratch().length + processesNaming(seconds).length === 0);
      rmSync(flag);
    }
    box.finish();
    expect(box.runs()).toMatchObject([{ status: 'interrupted' }, { pass: true }]);
    expect(box.launches()).toHaveLength(2);
  },
);

it('workers use it, and one that cannot runs nothing', async () => {
  const look = `ls ~/key $OUT/../hidden/* $OUT/../l.jsonl 2> /dev/null; echo $PWD`;
  const box = await fleet(
    {
      tasks: tasks(4),
      defaults: {
        workspace: 'start',
        setup: 'pwd > made',
        graders: [{ kind: 'command', run: ['sh', './grade.sh'], hidden: 'hidden' }],
      },
    },
    `${look} | tee edited`,
  );
  box.configure({ sandbox: { write: [box.path('out')] } });
  writeStart(box);
  box.write('hidden/expected', '/replay/workspace\n');
  box.write('grade.sh', 'cmp expected made && cmp expected edited && test ! -e ~/key');
  const coordinator = box.coordinate();
  const unable = box.worker('unable', '', { PATH: box.path('out') });
  await until(() => /sandbox: cannot start/.test(unable.said() + coordinator.said()));
  expect(box.launches()).toEqual([]);
  unable.child.kill('SIGTERM');
  coordinator.child.kill('SIGINT');
  await Promise.all([unable.exited, coordinator.exited]);

  box.worker('able').home.write('key', '');
  await box.complete();
  expect(box.runs().map(({ pass, answer }) => [pass, answer.trim()])).toEqual(
    Array(4).fill([true, '/replay/workspace']),
  );
});

it('in a loop, no proposer, candidate or check of a proposer’s sees the private tasks', () => {
  const spy = (name) =>
    `cat $OUT/../loop.json $OUT/../l.jsonl $OUT/../repo/README >> $OUT/seen; echo x >> $OUT/${name}`;
  const predicate = (box) =>
    JSON.stringify({
      description: 'd',
      kind: 'script',
      script: `test ! -s ${box.path('loop.json')} -a ! -e ${box.path('grade.sh')} && grep hooked stderr`,
    });
  const box = loop(
    {
      one: {
        ...seat(
          `${spy('seat')}; skill all t0 t1 t2 t3; hook spy '${spy('candidate')}'; ask q t1; cp $OUT/predicate .improve/activation.json`,
        ),
        evaluations: 1,
      },
    },
    { generations: 1, setup: 'pwd > built', verify: `${spy('verify')}; test $(cat built) = $PWD` },
    { sandbox: { write: ['out'] } },
  );
  box.write('grade.sh', '');
  box.write('out/predicate', predicate(box));
  box.finish();
  expect(['seat', 'candidate', 'verify'].map((name) => box.logged(name).length > 0)).toEqual([
    true,
    true,
    true,
  ]);
  expect(box.read('out/seen')).toBe('');
  expect(JSON.parse(box.read('out/replies'))).toMatchObject({ pass: true });
  expect(box.data('activation.checked').some(({ fired }) => fired)).toBe(true);
});

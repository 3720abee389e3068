// Three nats-servers in a cluster, and an account with limits.
import { rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { fleet, HOLD } from '../support/fleet.js';
import { natsCluster, withManager } from '../support/nats.js';
import { tasks, until } from '../support/sweep.js';

const manage = (box, work) => withManager(box.server.url.split(','), work);
const streamsOf = (box) => manage(box, ({ streams }) => streams.list().next());
const hasReplicas = ({ cluster }) =>
  cluster.replicas?.filter(({ current }) => current).length === 2;

async function cluster({ script = HOLD, lease = 8, workerArgs = '--concurrency 2' } = {}) {
  const box = await fleet({ tasks: tasks(4) }, `${script}; echo 1 > made; echo done`, {
    startServer: natsCluster,
    lease,
  });
  box.write('out/hold', '');
  box.worker('w1', workerArgs);
  return box;
}

async function expectToFinish(box, coordinator) {
  rmSync(box.path('out/hold'));
  await until(() => coordinator.child.exitCode !== null, 110);
  expect(coordinator.child.exitCode, coordinator.said()).toBe(0);
  expect(box.launches()).toHaveLength(4);
  expect(box.runs()).toMatchObject(Array(4).fill({ pass: true }));
}

async function untilReplicated(box) {
  const replicated = () => streamsOf(box).then((all) => all.map(hasReplicas), String);
  await expect.poll(replicated, { timeout: 60_000 }).toEqual([true, true, true]);
}

// So every kind of node is lost once: the cluster's leader, each stream's, and each client's server.
async function goesOnWithoutEachNodeInTurn(box) {
  const coordinator = box.coordinate();
  await until(() => box.launches().length === 1);
  for (const [index, node] of Object.values(box.server.nodes).entries()) {
    await untilReplicated(box);
    await node.kill();
    box.write(`out/go${index + 1}`, '');
    await until(() => box.launches().length === index + 2, 90);
    await until(() => coordinator.said().split(': pass').length === index + 2, 90);
    await node.start();
  }
  box.write('out/go4', '');
  await expectToFinish(box, coordinator);
}

/** Creates a queue as a release without replicas did, and returns the node that holds it. */
async function createUnreplicatedQueue(box) {
  const config = { name: 'REPLAY_JOBS_default', subjects: ['replay.jobs.default.*.*'] };
  return manage(box, async ({ streams, consumers }) => {
    const { cluster } = await streams.add({ ...config, retention: 'workqueue' });
    for (const lane of ['run', 'grade']) {
      const filter_subject = `replay.jobs.default.${lane}.*`;
      await consumers.add(config.name, {
        durable_name: lane,
        filter_subject,
        ack_policy: 'explicit',
      });
    }
    return box.server.nodes[cluster.leader];
  });
}

async function addsReplicasToAStreamMadeWithOne(box) {
  const node = await createUnreplicatedQueue(box);
  const coordinator = box.coordinate();
  await until(() => box.launches().length === 2);
  await untilReplicated(box);
  await node.kill();
  await expectToFinish(box, coordinator);
}

async function remakesAStreamWhoseOnlyNodeIsLost(box) {
  await (await createUnreplicatedQueue(box)).kill();
  await expectToFinish(box, box.coordinate());
}

async function saysNatsIsBackOnlyWithItsStreams(box) {
  const { n0, n1 } = box.server.nodes;
  const coordinator = box.coordinate(`--nats ${n0.url}`);
  await until(() => box.launches().length === 2);
  await Promise.all([n0.kill(), n1.kill()]);
  await until(() => /is back|streams do not/.test(coordinator.said()), 60);
  expect(coordinator.said()).not.toContain('is back');
  await Promise.all([n0.start(), n1.start()]);
  await expectToFinish(box, coordinator);
  expect(coordinator.said()).toContain('The NATS server is back');
}

/** A node that loses power closes no connection, and neither does one that is frozen. */
async function leavesANodeThatFallsSilent(box) {
  const { n0 } = box.server.nodes;
  const coordinator = box.coordinate(`--nats ${n0.url}`);
  await until(() => box.launches().length === 2);
  n0.freeze();
  await expectToFinish(box, coordinator);
}

// These mostly wait for elections and timeouts, so they do so side by side. They are one test since
// the helpers clean up after the current test, and under `it.concurrent` there are several.
it('survives the loss of nodes in a cluster', { timeout: 300_000 }, async () => {
  const untilGo = 'until [ -f $OUT/go$(wc -l < $OUT/run) ]; do sleep 0.1; done';
  // The clusters start in turn, so that none takes a port that another has chosen.
  const cases = [
    [goesOnWithoutEachNodeInTurn, await cluster({ script: untilGo, workerArgs: '' })],
    [addsReplicasToAStreamMadeWithOne, await cluster()],
    [remakesAStreamWhoseOnlyNodeIsLost, await cluster()],
    [saysNatsIsBackOnlyWithItsStreams, await cluster({ lease: 30 })],
    [leavesANodeThatFallsSilent, await cluster({ lease: 30 })],
  ];
  await Promise.all(
    cases.map(([check, box]) => expect.soft(check(box), check.name).resolves.toBeUndefined()),
  );
});

it.for(['max_file: 64MB', 'disk_max_stream_bytes: 8MB'])(
  'works in an account with max_bytes_required and %s',
  async (limit) => {
    const account = `jetstream { max_bytes_required: true, ${limit} }, users: [{ user: u, password: p }]`;
    const conf = `accounts { A { ${account} } }\nno_auth_user: u`;
    const box = await fleet(
      { tasks: tasks(2) },
      'head -c 2000000 /dev/urandom > large; echo done',
      {
        serverArgs: ({ write }) => ['-c', write('nats.conf', conf)],
      },
    );
    box.worker('w1');
    await box.complete();
    expect(box.runs()).toMatchObject([{ pass: true }, { pass: true }]);
  },
);

// Three nats-servers in a cluster, and an account with limits.
import { rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { fleet, HOLD } from '../support/fleet.js';
import { natsCluster, withManager } from '../support/nats.js';
import { tasks, until } from '../support/sweep.js';

const manage = (box, work) => withManager(box.server.url.split(','), work);
const streamsOf = (box) => manage(box, ({ streams }) => streams.list().next());
const hasReplicas = ({ cluster }) => cluster.replicas?.filter(({ current }) => current).length === 2;

async function clusterWithHeldRuns() {
  const box = await fleet({ tasks: tasks(4) }, `${HOLD}; echo 1 > made; echo done`, {
    startServer: natsCluster,
    lease: 8,
  });
  box.write('out/hold', '');
  box.worker('w1', '--concurrency 2');
  return box;
}

async function expectToFinish(box, coordinator) {
  rmSync(box.path('out/hold'));
  await until(() => coordinator.child.exitCode !== null, 110);
  expect(coordinator.child.exitCode, coordinator.said()).toBe(0);
  expect(box.launches()).toHaveLength(4);
  expect(box.runs()).toMatchObject(Array(4).fill({ pass: true }));
}

const leaderOf = (prefix) => async (box) =>
  (await streamsOf(box)).find(({ config }) => config.name.startsWith(prefix)).cluster.leader;

it.for([
  ['leads the queue', leaderOf('REPLAY_JOBS')],
  ['leads the events', leaderOf('REPLAY_EVENTS')],
  ['leads the bucket', leaderOf('OBJ_')],
  ['leads the cluster', (box) => box.server.leader()],
  ['the coordinator is connected to', () => 'n0'],
])('goes on without the node that %s', async ([, findNode]) => {
  const box = await clusterWithHeldRuns();
  const coordinator = box.coordinate(`--nats ${box.server.nodes.n0.url}`);
  await until(() => box.launches().length === 2);
  await box.server.nodes[await findNode(box)].kill();
  await expectToFinish(box, coordinator);
});

/** Creates a queue as a release without replicas did, and returns the node that holds it. */
async function createUnreplicatedQueue(box) {
  const config = { name: 'REPLAY_JOBS_default', subjects: ['replay.jobs.default.*.*'] };
  return manage(box, async ({ streams, consumers }) => {
    const { cluster } = await streams.add({ ...config, retention: 'workqueue' });
    for (const lane of ['run', 'grade']) {
      const filter_subject = `replay.jobs.default.${lane}.*`;
      await consumers.add(config.name, { durable_name: lane, filter_subject, ack_policy: 'explicit' });
    }
    return box.server.nodes[cluster.leader];
  });
}

it('adds replicas to a stream that was made with one', async () => {
  const box = await clusterWithHeldRuns();
  const node = await createUnreplicatedQueue(box);
  const coordinator = box.coordinate();
  await until(() => box.launches().length === 2);
  await expect
    .poll(async () => (await streamsOf(box)).map(hasReplicas), { timeout: 30_000 })
    .toEqual([true, true, true]);
  await node.kill();
  await expectToFinish(box, coordinator);
});

it('makes a stream anew that had one replica, on a node that is lost', async () => {
  const box = await clusterWithHeldRuns();
  await (await createUnreplicatedQueue(box)).kill();
  await expectToFinish(box, box.coordinate());
});

it('does not say that NATS is back while its streams are not', async () => {
  const box = await fleet({ tasks: tasks(4) }, `${HOLD}; echo done`, { startServer: natsCluster, lease: 30 });
  const { n0, n1 } = box.server.nodes;
  box.write('out/hold', '');
  box.worker('w1', '--concurrency 2');
  const coordinator = box.coordinate(`--nats ${n0.url}`);
  await until(() => box.launches().length === 2);
  await Promise.all([n0.kill(), n1.kill()]);
  await until(() => /is back|streams do not/.test(coordinator.said()), 60);
  expect(coordinator.said()).not.toContain('is back');
  await Promise.all([n0.start(), n1.start()]);
  await expectToFinish(box, coordinator);
  expect(coordinator.said()).toContain('The NATS server is back');
});

it.for(['max_file: 64MB', 'disk_max_stream_bytes: 8MB'])(
  'works in an account with max_bytes_required and %s',
  async (limit) => {
    const account = `jetstream { max_bytes_required: true, ${limit} }, users: [{ user: u, password: p }]`;
    const conf = `accounts { A { ${account} } }\nno_auth_user: u`;
    const box = await fleet({ tasks: tasks(2) }, 'head -c 2000000 /dev/urandom > large; echo done', {
      serverArgs: ({ write }) => ['-c', write('nats.conf', conf)],
    });
    box.worker('w1');
    await box.complete();
    expect(box.runs()).toMatchObject([{ pass: true }, { pass: true }]);
  },
);

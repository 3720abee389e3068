// A real nats-server on loopback, which can be killed and started again at the same port.
import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';

export async function natsServer(folder, args = []) {
  let child;
  let port = -1;
  let log = '';
  async function start() {
    const env = { PATH: `${process.env.PATH}:/usr/sbin` };
    const words = ['-a', '127.0.0.1', '-p', String(port), '-js', '-sd', folder, ...args];
    child = spawn('nats-server', words, { env, stdio: ['ignore', 'ignore', 'pipe'] });
    log = '';
    await new Promise((resolve, reject) => {
      child.once('error', reject).once('exit', () => reject(new Error(log)));
      child.stderr.on('data', (chunk) => /Server is ready/.test((log += chunk)) && resolve());
    });
    port = Number(/client connections on 127\.0\.0\.1:(\d+)/.exec(log)[1]);
  }
  async function kill() {
    if (child.kill('SIGKILL')) await once(child, 'exit');
  }
  await start();
  const freeze = () => child.kill('SIGSTOP');
  return { url: `nats://127.0.0.1:${port}`, start, kill, freeze, log: () => log };
}

/** Calls `work` with a JetStream manager, on a connection of its own. */
export async function withManager(servers, work) {
  const nats = await connect({ servers });
  return work(await jetstreamManager(nats, { checkAPI: false })).finally(() => nats.close());
}

/**
 * A server is told its peers' ports before any of them listens. These lie below the range from
 * which the system hands out ports, so that nothing takes one in the meantime.
 */
async function freePort() {
  const port = randomInt(10_000, 32_000);
  const server = createServer().listen(port, '127.0.0.1');
  const isFree = await once(server, 'listening').then(
    () => true,
    () => false,
  );
  if (!isFree) return freePort();
  await once(server.close(), 'close');
  return port;
}

/** Three servers in a cluster that has elected its leader. `nodes` has them by name. */
export async function natsCluster(folder) {
  const routes = (await Promise.all([0, 1, 2].map(freePort))).map(
    (port) => `nats://127.0.0.1:${port}`,
  );
  const servers = await Promise.all(
    routes.map((route, index) =>
      natsServer(`${folder}${index}`, [
        ...['--name', `n${index}`, '--cluster_name', 'test'],
        ...['--cluster', route, '--routes', routes.join()],
      ]),
    ),
  );
  const url = servers.map((each) => each.url).join();
  const hasLeader = () => servers.some(({ log }) => log().includes('cluster metadata leader'));
  const hasAllNodes = () =>
    withManager(url.split(','), async ({ streams }) => {
      await streams.add({ name: 'READY', num_replicas: 3 });
      return streams.delete('READY');
    }).catch(() => false);
  while (!hasLeader() || !(await hasAllNodes())) await setTimeout(100);
  return {
    url,
    nodes: Object.fromEntries(servers.map((server, index) => [`n${index}`, server])),
    kill: () => Promise.all(servers.map(({ kill }) => kill())),
  };
}

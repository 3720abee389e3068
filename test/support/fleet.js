// A sweep, its server, and workers that each have a folder, a home and a cache of their own.
import { mkdirSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { sandbox } from './command.js';
import { natsServer, withManager } from './nats.js';
import { cellOf, PATH, sweep } from './sweep.js';

/** An agent's line that waits for as long as the file out/hold exists. */
export const HOLD = 'while [ -f "$OUT/hold" ]; do sleep 0.05; done';

export async function fleet(
  config,
  script,
  { serverArgs = () => [], lease = 2, startServer = natsServer } = {},
) {
  const box = sweep(config, script);
  const server = await startServer(box.path('nats'), serverArgs(box));
  onTestFinished(server.kill);
  const flags = (args) => `--nats ${server.url} --lease ${lease} ${args}`;

  function worker(name, args = '', more = {}, home = sandbox()) {
    mkdirSync(home.path('tmp'), { recursive: true });
    const env = {
      PATH,
      OUT: box.env.OUT,
      HOME: home.cwd,
      TMPDIR: home.path('tmp'),
      WORKER: name,
      ...more,
    };
    return {
      name,
      home,
      ...home.start(`worker --nats ${server.url} --name ${name} ${args}`, { env }),
    };
  }

  const streams = () => withManager(server.url.split(','), (each) => each.streams.list().next());

  return {
    ...box,
    server,
    worker,
    workers: (args, more) => ['w1', 'w2', 'w3'].map((name) => worker(name, args, more)),
    coordinate: (args = '', more) => box.begin(flags(args), more),
    async complete(args = '', more = {}) {
      const { status, stderr } = await box.begin(flags(args), more).exited;
      expect(status, stderr).toBe(0);
      return stderr;
    },
    streams: async () => (await streams()).map(({ config }) => config.name),
    storedBytes: async () => (await streams()).reduce((sum, { state }) => sum + state.bytes, 0),
  };
}

/** What each cell counts with. */
export function scores(box) {
  const counted = box.runs().filter(({ counts }) => counts);
  const row = ({ status, pass, score, usd, answer, measures }) => ({
    status,
    pass,
    score,
    usd,
    answer,
    measures,
  });
  return Object.fromEntries(counted.map((run) => [cellOf(run), row(run)]));
}

export function localScores(config, script, prepare = () => {}) {
  const box = sweep({ concurrency: 4, ...config }, script);
  prepare(box);
  box.finish();
  return scores(box);
}

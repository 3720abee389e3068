// What is done on the simulated disk. `work` is repeated until it succeeds, and `check` must hold
// after every try and after a last power cut.
import assert from 'node:assert/strict';
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { lastValueFrom } from 'rxjs';

const linesOf = (path) =>
  existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : [];

/** A harness that sends results, and after a failure sends them all again. */
function writer({ openLedger, replay, runs, verify }, folder, random) {
  const ledger = join(folder, 'new/folder/l.jsonl');
  const pick = (most) => Math.floor(random() * (most + 1));
  const [acknowledged, bursts] = [new Map(), []];
  let count = 0;
  for (let left = 2 + pick(3); left > 0; left--) {
    bursts.push(
      Array.from({ length: 1 + pick(3) }, () => ({
        ...{ id: count, task: `t${count++}`, arm: 'a', pass: random() < 0.5 },
        answer: 'x'.repeat(pick(3000)),
      })),
    );
  }
  // A line that long is stored as a blob.
  const long = {
    id: 'long',
    type: 'stream.event',
    run: 'r',
    data: { fd: 1, n: 0, text: 'y'.repeat(2 ** 20 + 1) },
  };
  const start = {
    id: 'start',
    type: 'run.started',
    run: 'r',
    data: { task: 'long', arm: 'a', seed: 0 },
  };
  if (random() < 0.3) bursts.splice(pick(bursts.length), 0, [start], [long]);

  async function send(some) {
    const open = await openLedger(ledger);
    try {
      for (const burst of some) {
        const sent = burst.map(async (input) =>
          acknowledged.set(input.id, await open.append(input)),
        );
        await Promise.allSettled(sent);
        await Promise.all(sent);
      }
    } finally {
      await open.close();
    }
  }

  return {
    ledger,
    async prepare() {
      if (random() < 0.5) return;
      await send(bursts.slice(0, 1));
      appendFileSync(ledger, '{"seq":99,"ts":"a torn tail');
    },
    work: () => send(bursts),
    async check(isDone) {
      if (acknowledged.size === 0 && !existsSync(ledger)) return;
      for (const head of new Set([...acknowledged.values()].map(({ head }) => head))) {
        assert.ok(
          readFileSync(ledger, 'utf8').includes(`"hash":"${head}"}`),
          'an acknowledged entry is lost',
        );
      }
      await verify(ledger);
      const { rows } = await replay(ledger, { rows: runs() });
      const results = rows
        .filter(({ task }) => task !== 'long')
        .map(({ task, pass }) => `${task} ${pass}`);
      if (isDone) {
        const sent = bursts.flat().filter(({ task }) => task);
        assert.deepEqual(results.sort(), sent.map(({ task, pass }) => `${task} ${pass}`).sort());
      }
    },
  };
}

/** A sweep of a shell script, which logs each launch where no fault reaches. */
function runner({ replay, runSweep, runs, verify }, folder, random) {
  const [ledger, file, log] = ['ledgers/l.jsonl', 'sweep.json', 'launches'].map((name) =>
    join(folder, name),
  );
  const tasks = Array.from({ length: 2 + Math.floor(random() * 2) }, (_, index) => `t${index}`);
  const passing = tasks.filter(() => random() < 0.5);
  /** For each task whose run was found finished, how often it had been launched by then. */
  const finished = new Map();
  const launchesOf = (task) => linesOf(log).filter((line) => line === task).length;

  return {
    ledger,
    prepare() {
      mkdirSync(join(folder, 'fixture'));
      writeFileSync(join(folder, 'fixture/start'), 'start');
      const script = `echo $REPLAY_TASK >> ${log}; cat > made; echo '{"type":"replay.usage","usd":1}'; echo done`;
      const sweep = {
        agent: { kind: 'command', argv: ['sh', '-c', script] },
        ...{ arms: { a: {} }, guards: { premises: false }, concurrency: random() < 0.5 ? 1 : 2 },
        defaults: {
          workspace: 'fixture',
          graders: [{ kind: 'file', path: 'made', contains: 'pass' }],
        },
        tasks: tasks.map((id) => ({
          id,
          prompt: `${id} ${passing.includes(id) ? 'pass' : 'fail'}`,
        })),
      };
      writeFileSync(file, JSON.stringify(sweep));
    },
    async work() {
      let reason;
      const onStop = (stop) => ({ reason } = stop);
      await lastValueFrom(runSweep(file, { ledger, preflight: false, onStop }));
      if (reason === 'finished') return;
      throw Object.assign(new Error(`stopped: ${reason}`), { name: 'ReplayError' });
    },
    async check(isDone) {
      const { rows } = existsSync(ledger) ? await replay(ledger, { rows: runs() }) : { rows: [] };
      if (existsSync(ledger)) await verify(ledger);
      for (const task of tasks) {
        const own = rows.filter((row) => row.task === task);
        const completed = own.filter(({ status }) => status === 'completed');
        assert.ok(launchesOf(task) <= own.length, `a launch of ${task} is not in the ledger`);
        assert.equal(
          finished.get(task) ?? launchesOf(task),
          launchesOf(task),
          `${task} was paid for twice`,
        );
        assert.ok(
          completed.length <= 1 && (completed.length === 1 || !finished.has(task)),
          `${task} has ${completed.length} results`,
        );
        if (completed.length > 0) finished.set(task, launchesOf(task));
        if (isDone) {
          assert.deepEqual(
            completed.map(({ pass, usd }) => [pass, usd]),
            [[passing.includes(task), 1]],
          );
        }
      }
    },
  };
}

/**
 * A finished sweep in whose ledger a byte is flipped, and which is then salvaged and resumed. A
 * salvage undoes one flipped byte, so half of the time a second one nearby is flipped too.
 */
function salvage(product, folder, random, chance) {
  const sweep = runner(product, folder, random);
  const { ledger } = sweep;
  const launches = () => linesOf(join(folder, 'launches'));
  const pick = (count) => Math.floor(chance() * count);
  const rowsNow = async () => (await product.replay(ledger, { rows: product.runs() })).rows;
  let [before, launchedBefore, damagedTask] = [[], 0, undefined];

  return {
    ledger,
    async prepare() {
      sweep.prepare();
      await sweep.work();
      [before, launchedBefore] = [await rowsNow(), launches().length];
      const bytes = readFileSync(ledger);
      const at = pick(bytes.length);
      const [start, end] = [bytes.subarray(0, at).lastIndexOf('\n') + 1, bytes.indexOf('\n', at)];
      const places = new Set([at, chance() < 0.5 ? at : start + pick(end - start)]);
      const { run } = JSON.parse(bytes.subarray(start, end));
      if (places.size > 1) damagedTask = before.find((row) => row.run === run)?.task;
      for (const place of places) bytes[place] ^= 1 << pick(8);
      writeFileSync(ledger, bytes);
    },
    async work() {
      await product.repair(ledger, { salvage: true });
      await sweep.work();
    },
    async check(isDone) {
      const again = launches().slice(launchedBefore);
      assert.deepEqual(
        again.filter((task) => task !== damagedTask),
        [],
        'a run that was not damaged was paid for twice',
      );
      if (!isDone) return;
      await product.verify(ledger);
      const results = (rows) =>
        rows.flatMap(({ task, pass }) => (pass === null ? [] : `${task} ${pass}`)).sort();
      assert.deepEqual(results(await rowsNow()), results(before));
    },
  };
}

export const SCENARIOS = { writer, runner, salvage };

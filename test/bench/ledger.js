// Reading and appending, on made-up ledgers.
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { openLedger } from '../../dist/index.js';
import { writeMadeUpLedger, writeUnsealedLedger } from './made-up-ledger.js';
import { here, median, node, onPath, peakMegabytes, race, replay, run, show } from './measure.js';

async function appendMs(path) {
  const ledger = await openLedger(path);
  const times = [];
  for (let seed = 0; seed < 501; seed++) {
    const start = performance.now();
    await ledger.append({ id: seed, task: 'appended', arm: 'vanilla', seed, pass: true });
    times.push(performance.now() - start);
  }
  await ledger.close();
  return median(times);
}

export async function benchLedger(folder) {
  const [large, small] = [join(folder, 'large.jsonl'), join(folder, 'small.jsonl')];
  const unsealed = join(folder, 'unsealed.jsonl');
  const size = { runs: 5000, entries: 500_000 };
  await writeMadeUpLedger(large, size);
  writeUnsealedLedger(unsealed, size);
  await writeMadeUpLedger(small, { runs: 60, entries: 300 });
  const report = JSON.parse(run([...replay, large, '--format', 'json']).stdout);
  const passed = report.arms.reduce((total, arm) => total + arm.passed, 0);
  const query = `select count(*) from read_json('${large}', format = 'newline_delimited',
    columns = {type: 'varchar', data: 'struct(pass boolean)'}) where type = 'verdict' and data.pass`;
  const filter = 'reduce (inputs | select(.type == "verdict" and .data.pass)) as $_ (0; . + 1)';

  console.log(
    `${(statSync(large).size / 1e6).toFixed(0)} MB, 500,000 entries, ${report.progress.done} runs`,
  );
  if (!onPath('openssl')) throw new Error('the yardstick, openssl, is not installed');
  race(9, [
    { name: 'openssl dgst -sha256', command: [onPath('openssl'), 'dgst', '-sha256', large] },
    { name: 'replay: verified report', command: [...replay, large], target: 1.25 },
    { name: 'replay: the same without seals', command: [...replay, unsealed] },
    {
      name: 'Node: hashes each line, and nothing else',
      command: [node, here('hash-lines.cjs'), large],
    },
    {
      name: 'DuckDB: counts passes, verifies nothing',
      command: [onPath('duckdb'), '-csv', '-noheader', '-c', query],
      expected: passed,
    },
    {
      name: 'jq: counts passes, verifies nothing',
      command: [onPath('jq'), '-n', filter, large],
      expected: passed,
      slow: true,
    },
    {
      name: 'ndjson + zod: verifies, counts passes',
      command: [node, here('ndjson-zod-peer.js'), large],
      expected: passed,
      slow: true,
    },
    {
      name: 'replay verify: parses every entry too',
      command: [...replay, 'verify', large],
      slow: true,
    },
  ]);
  rmSync(unsealed);
  show('replay: peak memory of the report', '', peakMegabytes([large]), ' MB', 200);

  console.log('\n300 entries');
  race(31, [
    { name: 'node -e 0', command: [node, '-e', '0'] },
    { name: 'replay: verified report', command: [...replay, small], target: 5 },
  ]);

  console.log('\nOne synced append by an open writer');
  await appendMs(join(folder, 'warm-up.jsonl'));
  const [short, long] = [await appendMs(small), await appendMs(large)];
  show('to the small ledger', `${short.toFixed(2).padStart(6)} ms`, 1, '×');
  show('to the large ledger', `${long.toFixed(2).padStart(6)} ms`, long / short, '×', 2);
}

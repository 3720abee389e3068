// Fails every disk operation of the real writer and runner in turn, in every way that it can fail.
import { existsSync, mkdtempSync, realpathSync, rmSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { seeded } from '../support/random.js';
import { FAULTS, simulatedDisk } from './disk.js';
import { loadProduct } from './product.js';
import { SCENARIOS } from './scenarios.js';

const text = (fallback) => ({ type: 'string', default: fallback });
/** `--writer`, `--runner` and `--salvage` are numbers of schedules, and `--every` thins them out. */
const { values: flags } = parseArgs({
  options: {
    writer: text('0'),
    runner: text('0'),
    salvage: text('0'),
    seed: text('1'),
    every: text('1'),
    repeat: text(),
    lies: text(),
  },
});
const tell = (line) => writeSync(1, `${line}\n`);
// What `repair` says.
console.error = () => {};
process.stdout.write = (_, done) => (done?.(), true);

const product = await loadProduct();

/** Zeroes in the middle of what was never synced are damage, which a user cuts off. */
async function checkAfter(scenario, isDone, mayBeDamaged) {
  if (mayBeDamaged && existsSync(scenario.ledger)) await product.repair(scenario.ledger, {});
  await scenario.check(isDone);
}

/** Gives the operations up to the end of the first try, and where the schedule wrote seals. */
async function play(name, seed, fault, at) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'replay-simulated-')));
  const [random, chance] = [seeded(seed), seeded(seed * 1000 + at)];
  const { disk, operations, sealWrites, arm, mend, cutPower } = simulatedDisk(chance, flags.lies);
  // The clock is set back and forth by up to a day.
  const clock = seeded(seed);
  Object.assign(product.machine, {
    disk,
    // These ledgers are short, and would have no seal otherwise.
    rangeBytes: 600 + 400 * (seed % 8),
    nowMs: () => Date.now() + Math.round((clock() - 0.5) * 1.728e8),
  });
  try {
    const scenario = SCENARIOS[name](product, folder, random, chance);
    await scenario.prepare();
    arm(fault, at);
    await scenario.work().catch((error) => {
      if (error.name !== 'ReplayError' || !fault || fault === 'short-write') throw error;
    });
    const first = [...operations];
    // The operation after a write is its sync.
    const struckSeal = sealWrites.includes(at) || sealWrites.includes(at - 1);
    mend();
    await checkAfter(scenario, false, fault === 'power-zeroes');
    await scenario.work();
    cutPower(chance() < 0.5);
    await checkAfter(scenario, true, false);
    return { operations: first, wroteSeal: sealWrites.length > 0, struckSeal };
  } catch (error) {
    tell(
      `${error.stack}\nTo repeat it: npm run simulate -- --repeat ${name}:${seed}:${fault ?? ''}:${at}`,
    );
    throw error;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function explore(name, wanted) {
  const counts = Object.fromEntries(Object.keys(FAULTS).map((fault) => [fault, 0]));
  let [seed, played] = [Number(flags.seed), 0];
  const seals = { written: 0, struck: 0 };
  for (; played < wanted; seed++) {
    const thinning = seeded(seed);
    for (const [at, operation] of (await play(name, seed, null, 0)).operations.entries()) {
      for (const [fault, strikes] of Object.entries(FAULTS)) {
        if (strikes?.includes(operation) === false || thinning() * Number(flags.every) >= 1) {
          continue;
        }
        const { wroteSeal, struckSeal } = await play(name, seed, fault, at);
        seals.written += Number(wroteSeal);
        seals.struck += Number(struckSeal);
        counts[fault]++;
        played++;
      }
    }
  }
  if (wanted > 0) {
    tell(
      `${name}: ${played} schedules of seeds ${flags.seed} to ${seed - 1} hold: ${JSON.stringify(counts)}`,
    );
    tell(
      `  ${seals.written} wrote a seal, and in ${seals.struck} the fault struck a seal's commit`,
    );
  }
}

try {
  const [name, seed, fault, at] = flags.repeat?.split(':') ?? [];
  if (name) await play(name, Number(seed), fault || null, Number(at));
  for (const each of Object.keys(SCENARIOS)) await explore(each, Number(flags[each]));
} catch {
  process.exitCode = 1;
}

/**
 * The seeded run order of a sweep. A task's arms are adjacent, so that its pairs finish together.
 */
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import type { EventData } from '../../ledgers/events/events.js';
import { compareText } from '../base/collections.js';

/**
 * Seeds a generator with the key's FNV-1a hash, so that a name's rank does not depend on the other
 * names.
 */
function randomRank(key: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
  const random = xoroshiro128plus(hash);
  // The generator's first values are strongly correlated with its seed.
  for (let skipped = 0; skipped < 8; skipped++) random.next();
  return random.next();
}

export function seededShuffle(names: readonly string[], seed: string): string[] {
  return names
    .map((name) => ({ name, place: randomRank(`${seed}\0${name}`) }))
    .sort((a, b) => a.place - b.place || compareText(a.name, b.name))
    .map(({ name }) => name);
}

/** New tasks go last, so that the order that was drawn before any result is preserved. */
export function taskOrder(
  tasks: readonly string[],
  recordedOrder: Iterable<string>,
  orderSeed: number,
): string[] {
  const wanted = new Set(tasks);
  const all = new Set([...recordedOrder, ...seededShuffle(tasks, String(orderSeed))]);
  return [...all].filter((task) => wanted.has(task));
}

/**
 * The arms are shuffled for each task and rotated for each further seed, so that no arm always runs
 * first. A plan with looks finishes the seeds of one look on every task before it begins the next.
 */
export function* cellsInOrder(plan: EventData<'sweep.planned'>) {
  const order = plan.order ?? plan.tasks.map(({ id }) => id);
  const names = plan.arms.map(({ name }) => name);
  const tasks = order.map((task) => ({
    task,
    arms: seededShuffle(names, `${plan.orderSeed ?? 0}\0${task}`),
  }));
  const lookSeeds = plan.looks?.afterSeeds.map(({ seeds }) => seeds) ?? [];
  const ends = [...lookSeeds.filter((seeds) => seeds < plan.seeds), plan.seeds];
  for (const [index, end] of ends.entries()) {
    for (const { task, arms } of tasks) {
      for (let seed = ends[index - 1] ?? 0; seed < end; seed++) {
        const first = seed % arms.length;
        for (const arm of [...arms.slice(first), ...arms.slice(0, first)]) {
          yield { task, arm, seed };
        }
      }
    }
  }
}

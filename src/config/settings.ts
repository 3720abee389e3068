/** The settings that apply to the whole sweep, validated and with their defaults filled in. */
import { basename, dirname, join } from 'node:path';
import { MAX_PLANNED_CELLS } from '../../ledgers/events/events.js';
import { formatInteger } from '../../projections/base/format.js';
import { suggestion } from './fields.js';
import type { At, SweepFile } from './read.js';

export function requireArm({ config, problem }: SweepFile, at: At, name: string): void {
  if (!config.arms.has(name)) {
    throw problem(at, `names no arm; ${suggestion(name, [...config.arms.keys()])}`);
  }
}

export function settingsOf(file: SweepFile) {
  const { config, problem } = file;
  const { baseline, comparisons, seeds = 1, concurrency = 1, budget = {} } = config;
  if (baseline !== undefined) requireArm(file, ['baseline'], baseline);
  comparisons?.forEach((pair, index) => {
    for (const name of pair) requireArm(file, ['comparisons', index], name);
    if (pair[0] === pair[1]) throw problem(['comparisons', index], 'names one arm twice');
  });
  if (config.tasks.length * config.arms.size * seeds > MAX_PLANNED_CELLS) {
    throw problem(
      ['seeds'],
      `the sweep would have more than ${formatInteger(MAX_PLANNED_CELLS)} cells`,
    );
  }
  if ((budget.usdPerRun ?? 0) > (budget.usd ?? Infinity)) {
    throw problem(['budget', 'usdPerRun'], 'is more than budget.usd, so no run could start');
  }
  const name = config.name ?? basename(file.path).replace(/\.(ya?ml|json)$/i, '');
  const fileName = name.replace(/[^\p{L}\p{M}\p{N}._-]+|^\.+/gu, '-').slice(0, 60);
  return {
    name,
    defaultLedger: join(dirname(file.path), 'ledgers', `${fileName}.jsonl`),
    seeds,
    concurrency,
    budget,
    baseline,
    comparisons,
    failFast: config.failFast ?? 2,
    retries: config.retries ?? 2,
    preflight: config.preflight ?? true,
    orderSeed: config.orderSeed ?? 0,
    idleSeconds: config.idle,
    graceSeconds: config.grace ?? 5,
    prices: config.prices ?? new Map<string, never>(),
    evidence: {
      exclude: config.evidence?.exclude ?? [],
      maxBytes: config.evidence?.maxSize ?? 1e9,
    },
    guards: { premises: true, leaks: 'refuse', allowWrites: [], ...config.guards },
    grading: {
      concurrency: config.grading?.concurrency,
      retries: config.grading?.retries ?? 1,
      repeats: config.grading?.repeats ?? 3,
    },
  };
}

export type Settings = ReturnType<typeof settingsOf>;

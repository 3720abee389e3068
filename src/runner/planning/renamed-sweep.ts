/**
 * The default ledger is named after the sweep, so a sweep that was renamed would start from nothing
 * and pay for its runs again.
 */
import { readdir } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { ReplayError } from '../../../ledgers/errors.js';
import { isType } from '../../../ledgers/events/events.js';
import { readLedger } from '../../../ledgers/reading/reader.js';
import { openSource, type Source } from '../../../ledgers/reading/source.js';
import { shellQuote } from '../../../ledgers/shell-quote.js';
import type { Identity, Plan } from '../../../projections/schedule/scheduler-state.js';
import type { Experiment } from './experiment.js';
import { changedFields } from './identity.js';

/** Only the start of the ledger is read, since it may be large. Null if it cannot be read. */
async function loadFirstPlan(path: string): Promise<Plan | null> {
  let source: Source | undefined;
  try {
    source = await openSource(path);
    for await (const { entries } of readLedger(source, { types: ['sweep.planned'], threads: 1 })) {
      for (const entry of entries) if (isType(entry, 'sweep.planned')) return entry.data;
    }
  } catch (error) {
    if (!(error instanceof ReplayError)) throw error;
  } finally {
    await source?.file.close();
  }
  return null;
}

const isSame = (before: Identity | null | undefined, now: { identity: Identity } | undefined) =>
  Boolean(before && now && changedFields(before, now.identity).length === 0);

/** A sweep may have gained arms and other tasks. If it has lost an arm, it asks another question. */
function isContinuedBy(plan: Plan, { arms, tasks }: Experiment): boolean {
  return (
    plan.arms.every(({ name, identity }) => isSame(identity, arms.get(name))) &&
    plan.tasks.some(({ id, identity }) => isSame(identity, tasks.get(id)))
  );
}

/** For a sweep whose default ledger does not exist yet. */
export async function renamedSweepWarnings(experiment: Experiment): Promise<string[]> {
  const folder = dirname(experiment.settings.defaultLedger);
  const files = await readdir(folder, { withFileTypes: true }).catch(() => []);
  const warnings: string[] = [];
  for (const file of files.filter((each) => each.isFile() && each.name.endsWith('.jsonl'))) {
    const path = relative('.', join(folder, file.name));
    const plan = await loadFirstPlan(path);
    if (!plan || !isContinuedBy(plan, experiment)) continue;
    warnings.push(
      `this starts a new ledger, although ${path} already has arms and tasks of this sweep. To continue that ledger, and not pay for its runs again, add ${shellQuote(['--ledger', path])}`,
    );
  }
  return warnings;
}

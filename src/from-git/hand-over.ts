/** Starts the sweep's ledger with the setups and checks that are done, so that a run repeats none. */
import { existsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { copyBlob } from '../../ledgers/blobs.js';
import { makeFolder } from '../../ledgers/durable.js';
import { isType, type Entry, type EventType, type NewEvent } from '../../ledgers/events/events.js';
import type { RunnerContext } from '../runner/context/context.js';
import { RunnerLedger } from '../runner/context/runner-ledger.js';
import type { KeptTask } from './select-tasks.js';

/** `entries` are those of the context's ledger, which also holds the work on dropped tasks. */
export async function handOver(
  { ledger: from, log }: RunnerContext,
  entries: readonly Entry[],
  tasks: readonly KeptTask[],
  path: string,
): Promise<void> {
  if (existsSync(path)) return;
  const ids = new Set(tasks.map(({ id }) => id));
  const layers = new Set(tasks.flatMap(({ outcome }) => outcome.layers));
  const folder = dirname(path);
  if (!existsSync(folder)) {
    await makeFolder(folder);
    // The folder is usually in the user's checkout, and ledgers hold whole workspaces and transcripts.
    writeFileSync(join(folder, '.gitignore'), '*\n');
  }
  const to = await RunnerLedger.open(path, from.redact, log);
  try {
    const events: NewEvent<EventType>[] = [];
    for (const entry of entries) {
      if (isType(entry, 'premises.checked') && ids.has(entry.data.task ?? '')) {
        events.push({ type: 'premises.checked', run: null, data: entry.data });
      } else if (isType(entry, 'workspace.stored') && layers.has(entry.data.key)) {
        await copyBlob(from.path, path, entry.data.blob);
        events.push({ type: 'workspace.stored', run: null, data: entry.data });
      }
    }
    await to.append(...events);
  } finally {
    await to.close();
  }
}

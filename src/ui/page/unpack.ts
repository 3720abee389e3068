/** Reads what `server/snapshot.ts` packed into the HTML file. */
import { inflateSync, strFromU8 } from 'fflate';
import type { RunDetail, Snapshot } from '../server/protocol.js';

/** A search asks for runs in the order in which they started, which mixes a few tasks. */
const KEPT_TASKS = 16;

export function unpackJson(base64: string): string {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  return strFromU8(inflateSync(bytes));
}

/** Returns a function that gives a run's detail, if the file has it. */
export function detailLookup({ details }: Snapshot) {
  const packs = new Map(details);
  const unpacked = new Map<string, Map<string, RunDetail>>();
  return (task: string, run: string): RunDetail | undefined => {
    const pack = packs.get(task);
    if (pack !== undefined && !unpacked.has(task)) {
      if (unpacked.size === KEPT_TASKS) unpacked.clear();
      unpacked.set(task, new Map(JSON.parse(unpackJson(pack)) as [string, RunDetail][]));
    }
    return unpacked.get(task)?.get(run);
  };
}

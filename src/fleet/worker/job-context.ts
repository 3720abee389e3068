/** Writes a job's files to a worker's disk, so that the job runs as it would locally. */
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { LocalFiles } from '../../config/local-files.js';
import type { JobContext } from '../../runner/context/context.js';
import { createCapture } from '../../system/processes/capture.js';
import type { JobDirectory } from '../../system/processes/supervisor.js';
import { writeTree } from '../../workspace/working-copy.js';
import type { JobSpec } from '../protocol.js';
import { withholdSecrets } from '../secrets.js';
import type { CachedSweep } from './sweep-cache.js';

/**
 * Files keep their absolute paths from the coordinator, below the job directory, so `../` still
 * works.
 */
export async function createJobContext(
  { workspace: root }: JobDirectory,
  { bundle, start, cell, expected }: JobSpec,
  { file, digests, ledger, redact, secrets, layers }: CachedSweep,
  worker: Pick<JobContext, 'ledger' | 'supervisor' | 'workspaces' | 'log'>,
): Promise<JobContext> {
  const [folder, fixture] = [join(root, file.folder), start.workspace];
  await layers.open({ workspace: bundle.blob }, ({ before }) => writeTree(before, root));
  mkdirSync(folder, { recursive: true });
  const copies = new Map(bundle.copies.map(([written, path]) => [written, join(root, path)]));
  const local = new LocalFiles(
    {
      ...file,
      path: join(folder, file.path),
      folder,
      origin: { folder: file.folder, copies },
      // Only the coordinator's ledger can tell whether a placebo has files.
      placebosWithoutFiles: cell && expected.placeboFiles === undefined ? [cell.arm] : [],
    },
    [worker.ledger.path, ...(ledger ? [ledger] : [])],
  );
  if (digests) local.history.restore(digests);
  return {
    ...worker,
    local,
    layers,
    capture: createCapture(worker.supervisor, redact),
    scrub: (items) =>
      layers.open(fixture ? { workspace: fixture } : {}, ({ before }) =>
        withholdSecrets(items, secrets, [...before.values()]),
      ),
  };
}

import { chmodSync } from 'node:fs';
import { dirname } from 'node:path';
import { putBlob } from '../../../ledgers/blobs.js';
import type { Settings } from '../../config/settings.js';
import { linesChanged } from '../../workspace/diff.js';
import { authoredChanges } from '../../workspace/evidence.js';
import { applyLayers } from '../../workspace/item.js';
import type { Evidence } from '../../workspace/layers.js';
import { pack } from '../../workspace/pack.js';
import { trimToSize } from '../../workspace/size-limit.js';
import { relocatableRoot, scanChanges, type WorkingCopy } from '../../workspace/working-copy.js';
import type { JobContext } from '../context/context.js';

/**
 * Finds and counts the changes that a run made to its workspace, and stores them if `shouldStore`
 * is set.
 */
export async function collectChanges(
  { ledger, scrub }: JobContext,
  copy: WorkingCopy,
  { exclude, maxBytes }: Settings['evidence'],
  shouldStore: boolean,
) {
  try {
    chmodSync(dirname(copy.root), 0o755);
  } catch {
    // The agent has also removed the workspace's parent folder. The scan will report the files as
    // deleted.
  }
  const changes = trimToSize(await scanChanges(copy, exclude), maxBytes);
  const hasChanges = changes.length > 0;
  const stored: Evidence =
    hasChanges && shouldStore
      ? {
          changes: await putBlob(
            ledger.path,
            pack((await scrub?.(changes)) ?? changes, relocatableRoot(copy)),
          ),
        }
      : {};
  const agentWork = hasChanges
    ? authoredChanges({ before: copy.tree, changes, after: applyLayers([changes], copy.tree) })
    : [];
  const isFullyStored = agentWork.every(({ change }) => change !== 'not stored');
  return {
    hasChanges,
    stored,
    counts: isFullyStored
      ? { filesChanged: agentWork.length, linesChanged: linesChanged(agentWork) }
      : {},
  };
}

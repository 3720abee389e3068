/**
 * Checks that imported results belong to this suite, as far as the imported files recorded their
 * suite.
 */
import { badInput } from '../../ledgers/errors.js';
import { unique } from '../../projections/base/collections.js';
import { defineProjection } from '../../projections/base/projection.js';
import { replayUnchecked } from '../../replay/replay.js';
import type { SweepFile } from '../config/read.js';
import type { Log } from '../system/log.js';

type Suite = NonNullable<SweepFile['suite']>;

/**
 * A difference in these facts is only a warning: a corpus may have been renamed, and a checkpoint's
 * key changes with one more seed.
 */
const WARNING_FACTS = { corpus: 'corpus', key: 'model, budget, timeout or choice of cells' };
const REQUIRED_FACTS = { suiteHash: 'suite', fingerprint: 'target', model: 'model' };

export async function loadImportedSuites(ledger: string): Promise<Suite[]> {
  const kept = defineProjection({
    reads: ['import.kept'],
    init: (): Suite[] => [],
    fold(found, { data }) {
      found.push(data);
      return found;
    },
  });
  return (await replayUnchecked(ledger, { kept })).kept;
}

export function suiteDifferences(
  imported: readonly Suite[],
  { kind, facts }: Suite,
  factLabels: Record<string, string> = REQUIRED_FACTS,
): string[] {
  const found = imported
    .filter((each) => each.kind === kind)
    .flatMap((each) =>
      Object.entries(factLabels).flatMap(([key, what]) => {
        const [importedValue, currentValue] = [each.facts[key], facts[key]];
        const differs =
          typeof importedValue === 'string' &&
          typeof currentValue === 'string' &&
          importedValue !== currentValue;
        return differs
          ? `the imported results are of another ${what}: their ${key} is ${importedValue}, and this one's is ${currentValue}`
          : [];
      }),
    );
  return unique(found);
}

export function requireSameSuite(imported: readonly Suite[], suite: Suite, { warn }: Log): void {
  suiteDifferences(imported, suite, WARNING_FACTS).forEach(warn);
  const found = suiteDifferences(imported, suite);
  if (found.length === 0) return;
  throw badInput(
    found.join('\n  '),
    'Run what they were run with, or start a new ledger. To pool them all the same, convert the suite with `replay init --from`, and adopt them into that.',
  );
}

/** Cuts a ledger off at its first damage, and records the runs and the money that go with the cut. */
import { isEqual } from 'es-toolkit';
import type { Source } from '../../ledgers/reading/source.js';
import { findEntries, isEntry, parsed } from '../../ledgers/salvage/find-entries.js';
import { vouchedEntries } from '../../ledgers/salvage/vouch.js';
import { openWriter } from '../../ledgers/writing/open.js';
import { countOf } from '../../projections/base/collections.js';
import { emptySweep, foldIntoSweep } from '../../projections/sweep/fold-sweep.js';
import type { Repair } from '../../projections/sweep/repairs.js';
import { isFinal, type Charge, type Sweep } from '../../projections/sweep/sweep.js';

function chargesByName({ runs, otherCharges }: Sweep) {
  const stored = ({ reservedUsd, reservedTokens, receipt }: Charge) => ({
    ...{ reservedUsd, reservedTokens },
    receipt: receipt && { usd: receipt.usd, tokens: receipt.tokens, complete: receipt.complete },
  });
  const all = [
    ...[...runs.values()].flatMap(({ id, charges }) =>
      [...charges].map(([name, charge]) => ({ run: id, name, ...stored(charge) })),
    ),
    ...[...otherCharges].map(([name, charge]) => ({ run: undefined, name, ...stored(charge) })),
  ];
  return new Map(all.map((charge) => [`${charge.run ?? ''} ${charge.name}`, charge]));
}

/** Compares the sweep of the first `keptEntries` with that of all which a salvage would keep. */
function countCutWork(source: Source, keptEntries: number): Partial<Repair> {
  const [kept, whole] = [emptySweep(), emptySweep()];
  const all = findEntries(source);
  const vouched = vouchedEntries(all);
  const lastKept = all.filter(isEntry)[keptEntries - 1];
  for (const found of vouched) {
    if (found.type === 'stream.event') continue;
    const entry = parsed(found);
    if (entry.seq < keptEntries) foldIntoSweep(kept, entry);
    foldIntoSweep(whole, entry);
  }
  const keptCharges = chargesByName(kept);
  return {
    runs: countOf(
      whole.runs.values(),
      ({ id, cell, end }) => cell !== null && isFinal(end?.status) && !kept.runs.get(id)?.end,
    ),
    charges: [...chargesByName(whole)]
      .filter(([key, charge]) => !isEqual(charge, keptCharges.get(key)))
      .map(([, charge]) => charge),
    contradicted: lastKept && !vouched.includes(lastKept) ? lastKept.line : undefined,
  };
}

export async function cutDamage(path: string, waitSeconds?: number) {
  // The read is that of `verify`, so that anything it would report as damage is cut off.
  const options = { types: ['*'], thorough: true, repair: true, countCutWork, waitSeconds };
  const { writer, cut } = await openWriter(path, options);
  await writer.close();
  return { cut, ...writer.tip };
}

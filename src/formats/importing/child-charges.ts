/** The charges of the agents that worked under an imported run, such as subagents and judges. */
import type { EventType, NewEvent } from '../../../ledgers/events/events.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';
import { zeroedReceipt } from '../../record/result.js';
import type { ImportedRun } from '../base/importer.js';

/**
 * Receipts for the charges that the stored run lacks. A charge that was imported before its run
 * existed is moved to the run.
 */
export function childChargeEvents(sweep: Sweep, run: string, { parts = [] }: ImportedRun) {
  return parts
    .filter(({ charge }) => !sweep.runs.get(run)?.charges.has(charge))
    .flatMap((data): NewEvent<EventType>[] => {
      const added = { type: 'cost.receipt', run, data } as const;
      if (!sweep.otherCharges.has(` ${data.charge}`)) return [added];
      const emptied = { ...zeroedReceipt(run, run).data, charge: data.charge };
      return [added, { type: 'cost.receipt', run: null, data: emptied }];
    });
}

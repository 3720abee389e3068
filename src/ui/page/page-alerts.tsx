/** What is wrong with the ledger, the connection or the address, at the top of the page. */
import { formatInteger, formatList } from '../../../projections/base/format.js';
import { formatAddress } from './common/address.js';
import { useParsedAddress } from './common/navigation.js';
import { Alerts } from './common/parts.js';
import type { PageState } from './dashboard-model.js';

/** Whether the task that is asked for has runs, or cells that are still to run. */
export function hasTask({ controls, runs, dashboard }: PageState): boolean {
  const rows = typeof dashboard === 'object' ? dashboard.grid.rows : [];
  return runs.length > 0 || rows.some(({ task }) => task === controls.task);
}

function unmetRequests(pageState: PageState): string[] {
  const { chain, notices, dashboard } = pageState;
  const { until, task } = pageState.controls;
  if (!chain) return [];
  return [
    ...notices,
    typeof dashboard === 'string' && dashboard,
    until !== null &&
      until >= chain.entries &&
      `The address asks for entry ${formatInteger(until)}, which the ledger does not have.`,
    task !== null && !hasTask(pageState) && `At this entry there is no task "${task}" to open.`,
  ].filter((message) => message !== false);
}

export function PageAlerts({
  pageState,
  problem,
}: {
  pageState: PageState;
  problem: string | null;
}) {
  const { address, ignored } = useParsedAddress();
  const { chain } = pageState;
  const unmet = unmetRequests(pageState);
  const canReset = ignored.length > 0 || (unmet.length > 0 && formatAddress(address) !== '#');
  const messages = [
    problem,
    chain?.damage && `${chain.damage}. Nothing beyond that line is shown.`,
    !chain && 'Waiting for the ledger, which does not exist.',
    ignored.length > 0 && `This part of the address is not understood: ${formatList(ignored, 3)}.`,
    ...unmet,
  ];
  return (
    <>
      <Alerts messages={messages} />
      {canReset && (
        <p>
          <a href="#">Reset the page</a>
        </p>
      )}
    </>
  );
}

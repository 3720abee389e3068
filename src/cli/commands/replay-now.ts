/** Replays a ledger for a person, who also needs to know whether its runner is still alive. */
import { statSync } from 'node:fs';
import type { Projection } from '../../../projections/base/projection.js';
import { applyAmendments } from '../../../projections/sweep/apply-amendments.js';
import { sweepProjection } from '../../../projections/sweep/fold-sweep.js';
import { statusesOf, type Status } from '../../../projections/sweep/sweep-status.js';
import { replayUnchecked } from '../../../replay/replay.js';
import { observe } from '../../system/processes/observe.js';
import type { Block } from '../../ui/text/document.js';
import type { View } from '../../ui/views/index.js';
import { statusSentence, withAdvice } from '../../ui/views/status.js';
import { warn } from '../terminal/output.js';
import type { ProjectFlags } from './show-view.js';

const sweepAndPosition = sweepProjection((sweep, position) => ({ sweep, position }));

/** Work that ended without a record of it. Only a look at its process can tell. */
function endedSilently({ work, state }: Status): boolean {
  return state === 'killed' || (work === 'rescore' && state === 'stopped');
}

/** The view's result, and the blocks that go above its document. Warns of work that was killed. */
export async function replayNow<Result>(
  ledger: string,
  view: View<Result>,
  projection: Projection<unknown, Result>,
  flags: ProjectFlags,
): Promise<{ result: Result; lead: Block[] }> {
  const { until } = flags;
  const options = { until, onWarning: warn };
  if (!view.resultNow && !view.lead) {
    const { result } = await replayUnchecked(ledger, { result: projection }, options);
    return { result, lead: [] };
  }

  const size = () => statSync(ledger, { throwIfNoEntry: false })?.size;
  const sizeBefore = size();
  const results = await replayUnchecked(
    ledger,
    { folded: sweepAndPosition, ...(!view.resultNow && { result: projection }) },
    options,
  );
  const { sweep, position } = results.folded;
  const observed = observe(sweep, {
    ledger,
    openImport: null,
    hasMore: () => (until !== undefined && position.entries > until) || size() !== sizeBefore,
  });
  const result = view.resultNow?.(sweep, position, flags, observed) ?? (results.result as Result);
  const statuses = statusesOf(applyAmendments(sweep), flags.scoring ?? sweep.scoring, observed);
  // Advice for an earlier entry would be out of date.
  for (const status of until === undefined ? statuses.filter(endedSilently) : []) {
    warn(withAdvice(statusSentence(status), status));
  }
  return { result, lead: view.lead?.(statuses) ?? [] };
}

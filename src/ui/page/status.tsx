/** Says what became of work that has not simply finished, and how to go on with it. */
import { formatInteger } from '../../../projections/base/format.js';
import type { Status } from '../../../projections/sweep/sweep-status.js';
import { printable } from '../text/printable.js';
import {
  describeBriefly,
  describePosition,
  resumeAdvice,
  statusSentence,
} from '../views/status.js';

const NEEDS_SENTENCE: readonly Status['state'][] = [
  'killed',
  'stopped',
  'unfinished',
  'partial',
  'pilot',
];

function isWorthSaying(status: Status): boolean {
  const { state } = status;
  return state === 'running' ? describePosition(status) !== null : NEEDS_SENTENCE.includes(state);
}

function Sentence({ status }: { status: Status }) {
  const advice = resumeAdvice(status, 'from the folder where it was started');
  return (
    <p>
      <b>{printable(statusSentence(status))}</b> {advice}
      {advice && status.resume && <code>{printable(status.resume)}</code>}
    </p>
  );
}

/** `until` is the slider's entry. Advice for an earlier entry would be out of date, so none is given. */
export function StatusCard({ statuses, until }: { statuses: Status[]; until: number | null }) {
  const shown = until === null ? statuses.filter(isWorthSaying) : statuses.slice(0, 1);
  if (shown.length === 0) return null;
  return (
    <section class="card" id="status" aria-label="State">
      {shown.map((status) =>
        until === null ? (
          <Sentence status={status} />
        ) : (
          <p>{printable(`At entry ${formatInteger(until)}: ${describeBriefly(status)}.`)}</p>
        ),
      )}
    </section>
  );
}

/** One candidate of a loop: its verdict, and what it changed in its parent. */
import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../../ledgers/errors.js';
import type { StaircaseRow } from '../../../projections/evolve/staircase.js';
import type { CandidateDiff } from '../server/protocol.js';
import { printable } from '../text/printable.js';
import { plainReason, plainVerdict } from '../views/candidate-words.js';
import { Dialog } from './common/dialog.js';
import { navigate, useAddress } from './common/navigation.js';
import { Alerts, Empty } from './common/parts.js';
import { Diff } from './run.js';
import type { DataSource } from './source.js';

function Changes({ candidate, source }: { candidate: string; source: DataSource }) {
  const [diff, setDiff] = useState<CandidateDiff | string>('Loading…');
  useEffect(() => {
    void source.loadCandidateDiff(candidate).catch(messageOf).then(setDiff);
  }, [candidate, source]);
  if (typeof diff === 'string') return <Empty>{diff}</Empty>;
  return (
    <>
      <Alerts messages={[diff.note]} />
      {diff.files.length > 0 && <Diff files={diff.files} />}
    </>
  );
}

/** Shows the candidate that the address names, if it names one. */
export function CandidateDialog({ rows, source }: { rows: StaircaseRow[]; source: DataSource }) {
  const { candidate } = useAddress();
  if (candidate === undefined) return null;
  const row = rows.find((each) => each.candidate === candidate);
  if (!row) {
    return <Alerts messages={[`At this entry there is no candidate "${candidate}" to open.`]} />;
  }
  return (
    <Dialog
      label={`Diff of ${candidate}`}
      title={candidate}
      aside={`its change to ${row.parent}`}
      close={() => navigate({ candidate: undefined })}
    >
      <div class="side">
        <p>
          <b>{plainVerdict(row)}</b>: {printable(plainReason(row))}
        </p>
        {row.description && <p>Its proposer says: {printable(row.description)}</p>}
        <p class="aside">commit {printable(row.commit ?? '')}</p>
        <Changes key={candidate} {...{ candidate, source }} />
      </div>
    </Dialog>
  );
}

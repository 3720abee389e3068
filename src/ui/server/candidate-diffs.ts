/** Reads what each candidate of a loop changed in its parent, cut to what a page can show. */
import { checkBlob } from '../../../ledgers/blobs.js';
import { ReplayError } from '../../../ledgers/errors.js';
import { lineRedactor, redactor } from '../../../ledgers/events/redact.js';
import { formatBytes } from '../../../projections/base/format.js';
import { candidatesOf, type Candidate } from '../../../projections/sweep/loop-state.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';
import type { Log } from '../../system/log.js';
import type { CandidateDiff } from './protocol.js';
import { packJson } from './snapshot.js';

const MAX_BYTES = 300_000;
/** The room for all the diffs in an HTML file. */
const MAX_PACKED_BYTES = 2e6;

async function readStart(ledger: string, blob: string) {
  const chunks: Buffer[] = [];
  let total = 0;
  await checkBlob(ledger, blob, (chunk) => {
    if (total < MAX_BYTES) chunks.push(chunk.subarray(0, MAX_BYTES - total));
    total += chunk.length;
  });
  const text = Buffer.concat(chunks).toString();
  // Half a line could hold half a secret, which redaction would miss.
  return { text: text.slice(0, text.lastIndexOf('\n') + 1), isCut: total > MAX_BYTES };
}

/** Takes one file's part of a patch by git, after its `diff --git `. */
function fileOf(patch: string): CandidateDiff['files'][number] {
  const redact = redactor(process.env);
  const [names = '', ...lines] = patch.replace(/\n$/, '').split('\n');
  // The patch has no renames, so the line names one path twice: as `a/PATH b/PATH`, perhaps quoted.
  const path = names.slice((names.length + 1) / 2).replace(/^("?)b\//, '$1');
  const firstHunk = lines.findIndex((line) => line.startsWith('@@'));
  const header = firstHunk < 0 ? lines : lines.slice(0, firstHunk);
  const has = (start: string) => header.some((line) => line.startsWith(start));
  const change = has('new file') ? 'added' : has('deleted file') ? 'deleted' : 'changed';
  return {
    path: redact(path),
    change: has('GIT binary patch') ? `${change}, binary` : change,
    lines: firstHunk < 0 ? [] : lines.slice(firstHunk).map(lineRedactor(redact)),
  };
}

export async function readCandidateDiff(
  ledger: string,
  { proposal }: Candidate,
): Promise<CandidateDiff> {
  try {
    const { text, isCut } = await readStart(ledger, proposal.blobs.diff);
    return {
      files: text
        .split(/(?:^|(?<=\n))diff --git /)
        .slice(1)
        .map(fileOf),
      note: isCut
        ? `Only the first ${formatBytes(MAX_BYTES)} are shown. The git bundle beside the ledger has the whole commit.`
        : null,
    };
  } catch (error) {
    if (!(error instanceof ReplayError)) throw error;
    return { files: [], note: 'Its blob is missing or altered. `replay verify` names it.' };
  }
}

/** Pairs of a candidate and its packed `CandidateDiff`, for as many as fit. */
export async function packCandidateDiffs(ledger: string, { loop }: Sweep, warn: Log['warn']) {
  const packs: [string, string][] = [];
  let bytes = 0;
  for (const candidate of loop ? candidatesOf(loop) : []) {
    const pack = packJson(JSON.stringify(await readCandidateDiff(ledger, candidate)));
    if ((bytes += pack.length) > MAX_PACKED_BYTES) {
      warn(
        `the file has no room for the diffs from ${candidate.arm} on; see them with \`replay view\``,
      );
      break;
    }
    packs.push([candidate.arm, pack]);
  }
  return packs;
}

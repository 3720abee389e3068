/** A Web Worker for one search of the HTML file, which has only the texts that the page shows. */
import { formatInteger, plural } from '../../../projections/base/format.js';
import type { Place } from '../../../projections/search/query.js';
import { Search, type Hit } from '../../../projections/search/search.js';
import {
  checkText,
  decodeJsonLines,
  diffText,
  endTexts,
  incomplete,
  noVerdictTexts,
  placesInOutput,
  recorded,
  turnTexts,
  withoutPrompt,
  type RunText,
} from '../../../projections/search/texts.js';
import { emptySweep, foldIntoSweep } from '../../../projections/sweep/fold-sweep.js';
import type { Run, Sweep } from '../../../projections/sweep/sweep.js';
import { ImportGate } from '../../../replay/import-gate.js';
import {
  collectHits,
  describeFailure,
  MAX_HITS_PER_RUN,
  type SearchMessage,
  type SearchRequest,
  type SearchResult,
} from '../server/page-search.js';
import type { RunDetail, Snapshot, Update } from '../server/protocol.js';
import { detailLookup, unpackJson } from './unpack.js';

export interface FileSearchJob extends SearchRequest {
  snapshot: Snapshot;
}

const send = (message: SearchMessage) => postMessage(message);

function sweepAt({ snapshot, until }: FileSearchJob): Sweep {
  const { entries } = JSON.parse(unpackJson(snapshot.update)) as Update;
  const sweep = emptySweep();
  const shown = entries.filter(({ seq }) => until === null || seq <= until);
  for (const entry of new ImportGate().admit(shown)) foldIntoSweep(sweep, entry);
  return sweep;
}

function* textsOf(
  run: Run,
  { answer, transcript, stderr, diff, checks, graderOutputs, cut }: RunDetail,
  { places, scoring }: { places: readonly Place[]; scoring: string },
): Generator<RunText> {
  const hasOutput = transcript.length + stderr.length > 0;
  yield* placesInOutput(run, hasOutput).map(recorded);
  yield* turnTexts(withoutPrompt(transcript), places.includes('answer') ? answer : null);
  if (stderr.length > 0) {
    yield { place: 'transcript', part: 'stderr', text: decodeJsonLines(stderr.join('\n')) };
  }
  yield* endTexts(run, answer, hasOutput);
  if (diff) yield recorded('diff');
  for (const { path, lines } of diff ?? []) yield diffText(path, lines);
  // The slider may be at an entry before the run was graded.
  const isGraded = run.verdicts.has(scoring) || run.noVerdict?.has(scoring) === true;
  if (isGraded) {
    const amended = run.givenVerdict ? (run.verdicts.get(scoring)?.checks ?? []) : [];
    yield* [...amended, ...(new Map(checks).get(scoring) ?? [])].map(checkText);
    yield* noVerdictTexts(run, scoring);
    for (const { scoring: own, grader, text } of graderOutputs) {
      if (own === scoring) yield { place: 'grader', part: grader, text };
    }
  }
  yield* cut.filter((place) => isGraded || place !== 'grader').map(incomplete);
}

async function searchFile(job: FileSearchJob): Promise<SearchResult> {
  const search = new Search(sweepAt(job), { ...job.query, maxCount: MAX_HITS_PER_RUN });
  const detailOf = detailLookup(job.snapshot);
  const hits: Hit[] = [];
  let [absent, cut] = [0, 0];
  for (const run of search.runs) {
    send(null);
    // The file has a run's texts as they were at its end, which the slider may not have reached.
    const detail = run.end || job.until === null ? detailOf(run.start.task, run.id) : undefined;
    if (!detail) absent++;
    else if (detail.cut.some((place) => search.places.includes(place))) cut++;
    if (detail) await collectHits(search.hitsIn(run, textsOf(run, detail, search)), hits);
  }
  const all = plural(search.runs.length, 'run');
  const gaps = [
    absent > 0 && `This file does not hold the texts of ${formatInteger(absent)} of ${all}.`,
    cut > 0 && `This file holds only part of the texts of ${formatInteger(cut)} of ${all}.`,
  ].filter((gap) => gap !== false);
  const notes =
    gaps.length > 0 ? [`${gaps.join(' ')} \`replay search\` reads the whole ledger.`] : [];
  return { hits, summary: search.summary(), notes };
}

addEventListener('message', ({ data }: MessageEvent<FileSearchJob>) => {
  void searchFile(data).catch(describeFailure).then(send);
});

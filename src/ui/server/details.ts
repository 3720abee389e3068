/** Reads the transcripts, diffs and checks of runs, truncated to what a page can show. */
import { ReplayError } from '../../../ledgers/errors.js';
import { lineRedactor, redactor } from '../../../ledgers/events/redact.js';
import type { Turn } from '../../../projections/agents/agent.js';
import { copyString, plural } from '../../../projections/base/format.js';
import { OUTPUT_PLACES, type Place } from '../../../projections/search/query.js';
import { graderOutputsOf } from '../../../projections/sweep/grader-outputs.js';
import type { Run } from '../../../projections/sweep/sweep.js';
import { readRunEntries, type IndexedLedger } from '../../../replay/read-runs.js';
import { omittedResultsNote, RunTextCollector } from '../../../replay/run-texts.js';
import { isTooLargeToDiff, patchOf } from '../../workspace/diff.js';
import { fileChanges } from '../../workspace/evidence.js';
import { LayerCache, type WorkspaceTrees } from '../../workspace/layers.js';
import { readGraderOutput } from './grader-outputs.js';
import type { RunDetail } from './protocol.js';

const MAX_CHARACTERS = 20_000;
const MAX_GRADER_BYTES = 1e6;
const MAX_TURNS = 1000;
const MAX_FILES = 200;
const MAX_DIFF_LINES = 4000;
const MAX_LINE_CHARACTERS = 1000;

/** What a run's detail leaves out: in words for its reader, and by place for a search. */
interface Omissions {
  notes: Set<string>;
  places: Set<Place>;
}

function omit({ notes, places }: Omissions, from: readonly Place[], note?: string): void {
  for (const place of from) places.add(place);
  if (note) notes.add(note);
}

function truncateMiddle(text: string, maxLength = MAX_CHARACTERS): string {
  if (text.length <= maxLength) return text;
  const omitted = plural(text.length - maxLength, 'character');
  return copyString(
    `${text.slice(0, maxLength / 2)} [${omitted} left out] ${text.slice(-maxLength / 2)}`,
  );
}

/** Returns a function that truncates the texts of one place, and notes if it does. */
function truncatorOf(place: Place, omissions: Omissions, maxLength = MAX_CHARACTERS) {
  return (text: string): string => {
    if (text.length > maxLength) omit(omissions, [place]);
    return truncateMiddle(text, maxLength);
  };
}

function truncateTurn(turn: Turn, omissions: Omissions): Turn {
  const [truncate, truncateInput] = [
    truncatorOf('transcript', omissions),
    truncatorOf('tools', omissions),
  ];
  if (turn.role !== 'assistant') return { ...turn, text: truncate(turn.text) };
  const calls = turn.calls.map((call) => {
    const json = JSON.stringify(call.input ?? {});
    return json.length > MAX_CHARACTERS ? { ...call, input: truncateInput(json) } : call;
  });
  return {
    ...turn,
    text: turn.text && truncate(turn.text),
    reasoning: turn.reasoning && truncate(turn.reasoning),
    calls,
  };
}

function diffOf(workspaces: WorkspaceTrees, omissions: Omissions): RunDetail['diff'] {
  const redact = redactor(process.env);
  const changes = fileChanges(workspaces);
  let linesLeft = MAX_DIFF_LINES;
  const diff = changes.slice(0, MAX_FILES).map((change) => {
    const patch = linesLeft < 0 ? [] : patchOf(change).map(lineRedactor(redact));
    const firstHunk = patch.findIndex((line) => line.startsWith('@@'));
    const body = patch.slice(firstHunk < 0 ? Number(patch.length > 1) : firstHunk);
    const lines = body
      .slice(0, Math.max(0, linesLeft))
      .map(truncatorOf('diff', omissions, MAX_LINE_CHARACTERS));
    if (isTooLargeToDiff(change)) omit(omissions, ['diff']);
    linesLeft -= body.length;
    return { path: redact(change.path), change: change.change, lines };
  });
  if (linesLeft < 0 || changes.length > MAX_FILES) {
    omit(
      omissions,
      ['diff'],
      `The diff of ${plural(changes.length, 'file')} is cut short. \`replay show --diff\` prints it whole.`,
    );
  }
  return diff;
}

const PLACES_IN_BLOB = {
  output: OUTPUT_PLACES,
  workspace: ['diff'],
  "grader's output": ['grader'],
} as const;

/**
 * Awaits `reading`. If a blob is missing or altered, adds a note and returns null, so the rest of
 * the run's detail is still shown.
 */
async function tolerateLostBlob<Value>(
  part: keyof typeof PLACES_IN_BLOB,
  omissions: Omissions,
  reading: Promise<Value>,
): Promise<Value | null> {
  try {
    return await reading;
  } catch (error) {
    if (!(error instanceof ReplayError)) throw error;
    omit(
      omissions,
      PLACES_IN_BLOB[part],
      `A blob with its ${part} is missing or altered. \`replay verify\` names it.`,
    );
    return null;
  }
}

async function graderTextsOf(ledger: string, run: Run, omissions: Omissions) {
  const texts: RunDetail['graderOutputs'] = [];
  for (const scoring of new Set([...run.verdicts.keys(), ...(run.noVerdict?.keys() ?? [])])) {
    // A passing run's output is seldom read, and would crowd other runs out of an HTML file.
    const maxBytes = run.verdicts.get(scoring)?.pass ? MAX_CHARACTERS : MAX_GRADER_BYTES;
    for (const output of graderOutputsOf(run, scoring)) {
      const reading = readGraderOutput(ledger, output, maxBytes);
      const text = await tolerateLostBlob("grader's output", omissions, reading);
      if (output.bytes > maxBytes) omit(omissions, ['grader']);
      if (text !== null) texts.push({ scoring, grader: output.grader, text });
    }
  }
  return texts;
}

async function buildDetail(
  ledger: string,
  run: Run,
  texts: RunTextCollector,
  omissions: Omissions,
  layers: LayerCache,
): Promise<RunDetail> {
  const { prompt, answer, stderr, transcript, resultsLeftOut } = texts.finish();
  const { hasOtherOutput } = texts;
  if (resultsLeftOut > 0) omit(omissions, ['transcript'], omittedResultsNote(resultsLeftOut));
  if (hasOtherOutput) omit(omissions, ['transcript']);
  const evidence = run.end?.evidence;
  const diff = evidence?.changes
    ? await tolerateLostBlob(
        'workspace',
        omissions,
        layers.open(evidence, (stored) => diffOf(stored, omissions)),
      )
    : evidence && [];
  const leftOut = transcript.splice(MAX_TURNS / 2, transcript.length - MAX_TURNS);
  if (leftOut.length > 0) {
    omit(
      omissions,
      ['transcript', 'tools'],
      `The middle ${plural(leftOut.length, 'turn')} of the transcript are left out. \`replay show\` prints them.`,
    );
  }
  return {
    prompt: prompt && truncateMiddle(prompt),
    answer: answer && truncatorOf('answer', omissions)(answer),
    transcript: transcript.map((turn) => truncateTurn(turn, omissions)),
    stderr: stderr.map(truncatorOf('transcript', omissions, MAX_LINE_CHARACTERS)),
    outside: run.end?.outside ?? null,
    checks: [...run.verdicts].map(([scoring, { checks = [] }]) => [
      scoring,
      checks.map((check) => ({
        ...check,
        reason: check.reason && truncatorOf('grader', omissions)(check.reason),
      })),
    ]),
    graderOutputs: await graderTextsOf(ledger, run, omissions),
    diff: diff ?? null,
    notes: [...omissions.notes],
    cut: [...omissions.places],
  };
}

export async function* readRunDetails(
  indexed: IndexedLedger,
  runs: readonly Run[],
): AsyncGenerator<[Run, RunDetail]> {
  const layers = new LayerCache(indexed.ledger);
  try {
    for await (const [run, entries] of readRunEntries(indexed, runs)) {
      const texts = new RunTextCollector(indexed.ledger, run, indexed.sweep);
      const omissions: Omissions = { notes: new Set(), places: new Set() };
      for await (const entry of entries) {
        await tolerateLostBlob('output', omissions, texts.read(entry));
      }
      yield [run, await buildDetail(indexed.ledger, run, texts, omissions, layers)];
    }
  } finally {
    layers.close();
  }
}

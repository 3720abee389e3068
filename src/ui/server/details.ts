/** Reads the transcripts, diffs and checks of runs, truncated to what a page can show. */
import { ReplayError } from '../../../ledgers/errors.js';
import { lineRedactor, redactor } from '../../../ledgers/events/redact.js';
import type { Turn } from '../../../projections/agents/agent.js';
import { copyString, plural } from '../../../projections/base/format.js';
import { graderOutputsOf } from '../../../projections/sweep/grader-outputs.js';
import type { Run } from '../../../projections/sweep/sweep.js';
import { readRunEntries, type IndexedLedger } from '../../../replay/read-runs.js';
import { omittedResultsNote, RunTextCollector } from '../../../replay/run-texts.js';
import { patchOf } from '../../workspace/diff.js';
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

function truncateMiddle(text: string, maxLength = MAX_CHARACTERS): string {
  if (text.length <= maxLength) return text;
  const omitted = plural(text.length - maxLength, 'character');
  return copyString(
    `${text.slice(0, maxLength / 2)} [${omitted} left out] ${text.slice(-maxLength / 2)}`,
  );
}

function truncateTurn(turn: Turn): Turn {
  if (turn.role !== 'assistant') return { ...turn, text: truncateMiddle(turn.text) };
  const calls = turn.calls.map((call) => {
    const json = JSON.stringify(call.input ?? {});
    return json.length > MAX_CHARACTERS ? { ...call, input: truncateMiddle(json) } : call;
  });
  return {
    ...turn,
    text: turn.text && truncateMiddle(turn.text),
    reasoning: turn.reasoning && truncateMiddle(turn.reasoning),
    calls,
  };
}

function diffOf(workspaces: WorkspaceTrees, notes: Set<string>): RunDetail['diff'] {
  const redact = redactor(process.env);
  const changes = fileChanges(workspaces);
  let linesLeft = MAX_DIFF_LINES;
  const diff = changes.slice(0, MAX_FILES).map((change) => {
    const patch = linesLeft < 0 ? [] : patchOf(change).map(lineRedactor(redact));
    const firstHunk = patch.findIndex((line) => line.startsWith('@@'));
    const body = patch.slice(firstHunk < 0 ? Number(patch.length > 1) : firstHunk);
    const lines = body
      .slice(0, Math.max(0, linesLeft))
      .map((line) => truncateMiddle(line, MAX_LINE_CHARACTERS));
    linesLeft -= body.length;
    return { path: redact(change.path), change: change.change, lines };
  });
  if (linesLeft < 0 || changes.length > MAX_FILES) {
    notes.add(
      `The diff of ${plural(changes.length, 'file')} is cut short. \`replay show --diff\` prints it whole.`,
    );
  }
  return diff;
}

/**
 * Awaits `reading`. If a blob is missing or altered, adds a note and returns null, so the rest of
 * the run's detail is still shown.
 */
async function tolerateLostBlob<Value>(
  part: string,
  notes: Set<string>,
  reading: Promise<Value>,
): Promise<Value | null> {
  try {
    return await reading;
  } catch (error) {
    if (!(error instanceof ReplayError)) throw error;
    notes.add(`A blob with its ${part} is missing or altered. \`replay verify\` names it.`);
    return null;
  }
}

async function graderTextsOf(ledger: string, run: Run, notes: Set<string>) {
  const texts: RunDetail['graderOutputs'] = [];
  for (const scoring of new Set([...run.verdicts.keys(), ...(run.noVerdict?.keys() ?? [])])) {
    // A passing run's output is seldom read, and would crowd other runs out of an HTML file.
    const maxBytes = run.verdicts.get(scoring)?.pass ? MAX_CHARACTERS : MAX_GRADER_BYTES;
    for (const output of graderOutputsOf(run, scoring)) {
      const reading = readGraderOutput(ledger, output, maxBytes);
      const text = await tolerateLostBlob("grader's output", notes, reading);
      if (text !== null) texts.push({ scoring, grader: output.grader, text });
    }
  }
  return texts;
}

async function buildDetail(
  ledger: string,
  run: Run,
  texts: RunTextCollector,
  notes: Set<string>,
  layers: LayerCache,
): Promise<RunDetail> {
  const { prompt, answer, stderr, transcript, resultsLeftOut } = texts.finish();
  if (resultsLeftOut > 0) notes.add(omittedResultsNote(resultsLeftOut));
  const evidence = run.end?.evidence;
  const diff = evidence?.changes
    ? await tolerateLostBlob(
        'workspace',
        notes,
        layers.open(evidence, (stored) => diffOf(stored, notes)),
      )
    : evidence && [];
  const leftOut = transcript.splice(MAX_TURNS / 2, transcript.length - MAX_TURNS);
  if (leftOut.length > 0) {
    notes.add(
      `The middle ${plural(leftOut.length, 'turn')} of the transcript are left out. \`replay show\` prints them.`,
    );
  }
  return {
    prompt: prompt && truncateMiddle(prompt),
    answer: answer && truncateMiddle(answer),
    transcript: transcript.map(truncateTurn),
    stderr: stderr.map((line) => truncateMiddle(line, MAX_LINE_CHARACTERS)),
    outside: run.end?.outside ?? null,
    checks: [...run.verdicts].map(([scoring, { checks = [] }]) => [
      scoring,
      checks.map((check) => ({ ...check, reason: check.reason && truncateMiddle(check.reason) })),
    ]),
    graderOutputs: await graderTextsOf(ledger, run, notes),
    diff: diff ?? null,
    notes: [...notes],
  };
}

export async function* readRunDetails(
  indexed: IndexedLedger,
  runs: readonly Run[],
): AsyncGenerator<[Run, RunDetail]> {
  const layers = new LayerCache(indexed.ledger);
  try {
    for await (const [run, entries] of readRunEntries(indexed, runs)) {
      const [texts, notes] = [
        new RunTextCollector(indexed.ledger, run, indexed.sweep),
        new Set<string>(),
      ];
      for await (const entry of entries) await tolerateLostBlob('output', notes, texts.read(entry));
      yield [run, await buildDetail(indexed.ledger, run, texts, notes, layers)];
    }
  } finally {
    layers.close();
  }
}

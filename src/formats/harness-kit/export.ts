/** Exports a ledger as harness-kit's `--out` folder. */
import { badInput } from '../../../ledgers/errors.js';
import { isType } from '../../../ledgers/events/events.js';
import { callsIn } from '../../../projections/agents/agent.js';
import { eventsIn } from '../../../projections/agents/transcript.js';
import { formatList } from '../../../projections/base/format.js';
import {
  HARNESS_KIT,
  MANIFEST,
  roundToTenths,
  StreamMetrics,
  toolCallMetrics,
} from '../../../projections/compat/harness-kit-metrics.js';
import { plannedComparisons } from '../../../projections/sweep/comparisons.js';
import { cellVerdictOf } from '../../../projections/sweep/correction-rounds.js';
import { agentSpend } from '../../../projections/sweep/spend.js';
import { needsRun, type Run } from '../../../projections/sweep/sweep.js';
import { readRunEntries, type RunEntries } from '../../../replay/read-runs.js';
import { readLineBytes } from '../../../replay/run-entries.js';
import { RunTextCollector } from '../../../replay/run-texts.js';
import type { ExportedFile, Exporter, ExportSource } from '../base/exporter.js';
import { safeFileName } from '../base/file-name.js';

const UNSCORED_LABELS: Partial<Record<string, string>> = {
  timeout: 'TIMED OUT',
  capped: 'capped',
  completed: 'no verdict',
};

/**
 * Returns a function that maps the ledger's arms to harness-kit's two: `off` for the baseline, and
 * `on` for the other.
 */
function onOffMapper({ sweep, warn }: ExportSource): (arm: string) => string {
  const arms = [...sweep.arms];
  if (arms.every((arm) => arm === 'on' || arm === 'off')) return (arm) => arm;
  if (arms.length > 2) {
    throw badInput(
      `harness-kit has two arms, and this ledger has ${formatList(arms)}`,
      'Export it to another format.',
    );
  }
  const { baseline } = plannedComparisons(sweep);
  const toOnOff = (arm: string) => (arm === baseline ? 'off' : 'on');
  warn(
    `its arms have fixed names, so ${formatList(arms.map((arm) => `${arm} is written as ${toOnOff(arm)}`))}`,
  );
  return toOnOff;
}

function manifestOf({ entries, sweep }: ExportSource): string {
  const manifests = entries.flatMap((entry) => {
    const { kind, facts } =
      (isType(entry, 'sweep.planned')
        ? entry.data.suite
        : isType(entry, 'import.kept')
          ? entry.data
          : null) ?? {};
    return kind === HARNESS_KIT && facts ? [facts] : [];
  });
  const {
    suiteHash = null,
    task = null,
    fingerprint = null,
    model: manifestModel,
    timeoutMs = null,
  } = manifests.at(-1) ?? {};
  const model =
    manifestModel ??
    [...sweep.runs.values()].find(({ start }) => start.agent?.model)?.start.agent?.model ??
    null;
  const reps = sweep.cells.values().reduce((most, { seed }) => Math.max(most, seed + 1), 1);
  // A ledger does not hold the target's path.
  return `${JSON.stringify({ v: 1, suiteHash, task, target: null, fingerprint, model, reps, timeoutMs }, null, 2)}\n`;
}

const CHUNK_BYTES = 2 ** 18;

/** Collect a run's texts and figures while its stream is being written. */
interface Readers {
  texts: RunTextCollector;
  counter: StreamMetrics;
}

async function* streamStdout(ledger: string, entries: RunEntries, { texts, counter }: Readers) {
  let [buffers, size] = [[] as Buffer[], 0];
  for await (const entry of entries) {
    await texts.read(entry);
    if (!isType(entry, 'stream.event') || entry.data.fd !== 1) continue;
    const { json, eol } = entry.data;
    const bytes = await readLineBytes(ledger, entry.data);
    for (const event of eventsIn({ json, text: json ? '' : bytes.toString() })) counter.read(event);
    buffers.push(bytes, Buffer.from(eol === false ? '' : '\n'));
    if ((size += bytes.length + 1) < CHUNK_BYTES) continue;
    yield Buffer.concat(buffers);
    [buffers, size] = [[], 0];
  }
  yield Buffer.concat(buffers);
}

function sidecarOf(run: Run, scoring: string, { texts, counter }: Readers) {
  const { transcript, answer } = texts.finish();
  const { status = '', measures, outside, wallSeconds, exitCode, toolCalls } = run.end ?? {};
  const { input, cacheRead, cacheWrite, reasoning } = agentSpend(run).tokens;
  const streamFigures = counter.finish();
  const { steps, ...figures } =
    streamFigures.steps > 0
      ? streamFigures
      : {
          // The output has no opencode steps, as with any other agent, so use the ledger's own
          // measures. The default is 1 step, because harness-kit would repeat a run that has none.
          steps: measures?.steps ?? 1,
          inputTokens: input ?? 0,
          contextTokens: (input ?? 0) + (cacheRead ?? 0) + (cacheWrite ?? 0),
          reasoning: reasoning ?? 0,
          finalCtx: measures?.finalContext ?? 0,
          seconds: null,
          text: answer ?? '',
        };
  const verdict = cellVerdictOf(run, scoring);
  const reasons = verdict?.checks
    ?.filter(({ pass }) => pass === verdict.pass)
    .map(({ name, reason }) =>
      name === HARNESS_KIT ? reason : [name, reason].filter(Boolean).join(': '),
    );
  const tools = toolCallMetrics(callsIn(transcript));
  return {
    steps,
    ...tools,
    tools: tools.tools || (toolCalls ?? 0),
    ...figures,
    escaped: outside?.writes ?? [],
    read_outside: outside?.reads ?? [],
    wall: typeof wallSeconds === 'number' ? roundToTenths(wallSeconds) : null,
    code: Number(Boolean(exitCode) || status === 'timeout'),
    timedOut: !verdict && status === 'timeout',
    invalid: !verdict,
    correct: verdict?.pass ?? null,
    why: verdict
      ? reasons?.join('; ').slice(0, 240) || (verdict.pass ? 'passed' : 'failed')
      : `${UNSCORED_LABELS[status] ?? status}, not scored`,
  };
}

/** As in harness-kit itself, a run that must be repeated has a stream file but no sidecar. */
export async function* harnessKitFiles(ledger: ExportSource): AsyncGenerator<ExportedFile> {
  const toOnOff = onOffMapper(ledger);
  if (
    ledger.runs.some(
      ({ start: { agent } }) => agent?.kind && (agent.stream ?? agent.kind) !== 'opencode',
    )
  ) {
    ledger.warn(
      'the streams of other agents are written as they were printed, which that tool cannot read; the sidecars hold their figures, less cost',
    );
  }
  yield { name: MANIFEST, content: manifestOf(ledger) };
  for await (const [run, entries] of readRunEntries(
    ledger,
    ledger.runs.filter((each) => each.end && each.cell?.run === each),
  )) {
    const { task: id, seed } = run.start;
    const [arm, i] = [toOnOff(run.start.arm), seed + 1];
    const stem = `${safeFileName(id)}-${arm}-${i}`;
    const texts = new RunTextCollector(ledger.ledger, run, ledger.sweep);
    const readers = { texts, counter: new StreamMetrics() };
    yield { name: `${stem}.json`, content: streamStdout(ledger.ledger, entries, readers) };
    if (needsRun(run)) continue;
    yield {
      name: `${stem}.result.json`,
      content: JSON.stringify({
        id,
        arm,
        i,
        ...sidecarOf(run, ledger.scoring, readers),
        sweep_ledger: { run: run.id },
      }),
    };
  }
}

export const harnessKit: Exporter = {
  kind: HARNESS_KIT,
  keeps: ['sweep.planned', 'import.kept'],
  folder: harnessKitFiles,
};

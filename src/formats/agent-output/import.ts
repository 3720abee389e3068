/**
 * Imports one run's raw agent output. Every line is stored, and the agent's reader derives the
 * status and measures.
 */
import { existsSync } from 'node:fs';
import { LF } from '../../../ledgers/events/line.js';
import type { OutputLine } from '../../../ledgers/events/output-line.js';
import type { Agent, Reader } from '../../../projections/agents/agent.js';
import { measuresOf } from '../../../projections/agents/conduct/measures.js';
import { eventsIn } from '../../../projections/agents/transcript.js';
import { recordOf } from '../../record/result.js';
import {
  nameFromPath,
  problemAt,
  readTextInput,
  type InputFile,
} from '../../system/input/input-file.js';
import type { ImportedData, Importer, ReadOptions } from '../base/importer.js';

/** A shell wrapper may print a banner before the agent's first event. */
const DETECT_LINES = 50;
const MAX_REFORMATTED_CHARACTERS = 2 ** 22;

/** The paths where, by convention, the stderr that goes with a captured stdout file is saved. */
export function defaultStderrPaths(path: string): string[] {
  const name = path.replace(/\.(jsonl?|ndjson)(\.gz|\.zst)?$/, '');
  return [`${name}.stderr.txt`, `${name}.stderr`];
}

export function splitOutputLines(content: Buffer, fd: number, firstNumber: number): OutputLine[] {
  const lines: OutputLine[] = [];
  for (let start = 0; start < content.length;) {
    const lineFeed = content.indexOf(LF, start);
    const end = lineFeed < 0 ? content.length : lineFeed;
    lines.push({
      fd,
      n: firstNumber + lines.length,
      bytes: content.subarray(start, end),
      eol: lineFeed >= 0,
    });
    start = end + 1;
  }
  return lines;
}

/** A sweep would not read such a count, and neither would `rescore --remeasure`. */
const QUOTED_COUNT = /(?:(?:input|output)_?tokens|"tokens":\s*\{[^{}]*)":\s*"\d+"/i;

function readStdout(file: InputFile, lines: OutputLine[], agent: Agent, reader: Reader): string[] {
  const warnings: string[] = [];
  let session: string | null = null;
  let recognised = false;
  for (const { n, bytes, eol } of lines) {
    const text = bytes.toString().trim();
    const events = eventsIn({ text });
    if (events.length === 0 && text.startsWith('{')) {
      if (eol || text.includes('\r')) {
        throw problemAt(
          file,
          n + 1,
          'it is not a whole JSON event',
          'Import the output as the agent wrote it: one event on each LF-ended line.',
        );
      }
      warnings.push(`line ${n + 1} is cut short; it is kept, but not read`);
    } else if (events.length === 0) {
      // The model's text is always inside an event, so this line is stderr that was redirected to
      // the same file.
      reader.stderr(text);
    }
    for (const event of events) {
      const eventSession = agent.sessionOf(event);
      session ??= eventSession;
      if (eventSession !== null && eventSession !== session) {
        throw problemAt(
          file,
          n + 1,
          'a second session starts here',
          'Import each run from a file of its own.',
        );
      }
      recognised ||= agent.recognises(event) || event.type === 'error';
      reader.stdout(event);
    }
  }
  if (!recognised && warnings.length === 0 && file.text.trim() !== '') {
    throw problemAt(
      file,
      undefined,
      `it holds no ${agent.name} event`,
      'Leave out --from to have its kind detected.',
    );
  }
  return warnings;
}

async function readAgentOutput(
  agent: Agent,
  file: InputFile,
  options: ReadOptions & { arm?: string },
): Promise<ImportedData> {
  const { exitCode, verdict, seed } = options;
  const stderrPath =
    options.stderr ?? defaultStderrPaths(file.path).find((path) => existsSync(path));
  const stdout = splitOutputLines(file.bytes, 1, 0);
  const stderr =
    stderrPath === undefined
      ? []
      : splitOutputLines((await readTextInput(stderrPath)).bytes, 2, stdout.length);

  const reader = agent.reader();
  const warnings = readStdout(file, stdout, agent, reader);
  const quoted = stdout.find(({ bytes }) => QUOTED_COUNT.test(bytes.toString()));
  if (quoted) warnings.push(`line ${quoted.n + 1} has a token count in quotes, which is not read`);
  for (const { bytes } of stderr) reader.stderr(bytes.toString());
  const reading = reader.finish(exitCode ?? null);
  const {
    transcript,
    steps,
    finalContext,
    cwd,
    reset,
    cause,
    complete,
    usageByModel,
    model,
    models,
    reroutedFrom,
    version,
    ...measures
  } = reading;
  if (verdict && measures.status !== 'completed') {
    warnings.push(
      `the run ended as ${measures.status}, so it stays unscored in spite of --verdict`,
    );
  }

  const record = recordOf({
    ...measures,
    task: options.task ?? nameFromPath(file, '--task'),
    arm: options.arm ?? agent.name,
    seed,
    pass: verdict && verdict === 'pass',
  });
  record.start.agent = { kind: agent.name, model, version };
  record.end = {
    ...record.end,
    cause,
    exitCode,
    models,
    reroutedFrom,
    measures: measuresOf(reading),
  };
  if (record.receipt) record.receipt.complete = complete;
  return {
    runs: [{ ...record, output: [...stdout, ...stderr] }],
    reading: measures.reason ? `${measures.status}: ${measures.reason}` : measures.status,
    warnings,
  };
}

export function agentOutputImporter(agent: Agent): Importer {
  return {
    kind: agent.name,
    acceptedOptions: ['task', 'seed', 'exitCode', 'stderr', 'verdict'],
    detect: (file) =>
      // Try the whole text too, so that pretty-printed output is refused as reformatted agent
      // output, and not as a bad table.
      [...file.text.split('\n', DETECT_LINES), file.text.slice(0, MAX_REFORMATTED_CHARACTERS)].some(
        (text) => eventsIn({ text }).some((event) => agent.recognises(event)),
      ),
    read: (file, options) => readAgentOutput(agent, file, options),
  };
}

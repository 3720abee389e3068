/** Collects one run's prompt, answer, transcript and stderr from its entries. */
import { isType, type Entry } from '../ledgers/events/events.js';
import { TRANSCRIPT_BYTES } from '../projections/agents/byte-budget.js';
import { createReader } from '../projections/agents/index.js';
import { outputReader, type OutputReader } from '../projections/agents/output.js';
import { formatBytes, plural } from '../projections/base/format.js';
import { streamOf, type Run, type Sweep } from '../projections/sweep/sweep.js';
import { readStoredLine } from './run-entries.js';

const KEPT_STDERR = { lines: 200, characters: 1e6 };

export function omittedResultsNote(results: number): string {
  const last = plural(results, 'tool result is', 'tool results are');
  return `The last ${last} left out, past ${formatBytes(TRANSCRIPT_BYTES)}. \`replay show --raw\` prints all.`;
}

export class RunTextCollector {
  /** Whether the run printed lines that are in neither the transcript nor the kept end of stderr. */
  hasOtherOutput = false;
  private readonly reader: OutputReader;
  private readonly printsEvents: boolean;
  private readonly stderr: string[] = [];
  private stderrCharacters = 0;
  private prompt: string | null;
  private answer: string | null;

  constructor(
    private readonly ledgerPath: string,
    private readonly run: Run,
    { tasks }: Sweep,
  ) {
    this.reader = outputReader(streamOf(run));
    this.printsEvents = createReader(streamOf(run)) !== undefined;
    this.prompt = tasks.get(run.start.task)?.prompt ?? null;
    this.answer = run.end?.answer ?? null;
  }

  async read(entry: Entry): Promise<void> {
    if (isType(entry, 'run.started')) this.prompt = entry.data.prompt ?? this.prompt;
    if (isType(entry, 'run.finished')) this.answer ??= entry.data.answer ?? null;
    const line = await readStoredLine(this.ledgerPath, entry);
    if (line) this.reader.read(line);
    if (line?.fd === 2) this.keepEndOfStderr(line.text);
    else if (line && this.printsEvents && /^\s*[^\s[{]/.test(line.text)) this.hasOtherOutput = true;
  }

  private keepEndOfStderr(line: string): void {
    const { stderr } = this;
    while (stderr.length >= KEPT_STDERR.lines || this.stderrCharacters > KEPT_STDERR.characters) {
      this.stderrCharacters -= stderr.shift()?.length ?? 0;
      this.hasOtherOutput = true;
    }
    stderr.push(line);
    this.stderrCharacters += line.length;
  }

  finish() {
    const { prompt, answer, stderr } = this;
    const { transcript } = this.reader.finish(this.run.end?.exitCode ?? null);
    return { prompt, answer, stderr, transcript, resultsLeftOut: this.reader.omittedResultCount() };
  }
}

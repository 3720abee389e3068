/** Reads the whole texts of runs from a ledger and its blobs, a piece at a time. */
import { StringDecoder } from 'node:string_decoder';
import { checkBlob, readBlob } from '../../ledgers/blobs.js';
import { ReplayError } from '../../ledgers/errors.js';
import { isType } from '../../ledgers/events/events.js';
import { lineRedactor, redactor } from '../../ledgers/events/redact.js';
import type { GraderOutput } from '../../ledgers/events/run-fields.js';
import { LineBlocks, OutputTexts } from '../../projections/search/output-texts.js';
import { OUTPUT_PLACES, type Place } from '../../projections/search/query.js';
import type { Search } from '../../projections/search/search.js';
import {
  checkText,
  diffText,
  incomplete,
  noVerdictTexts,
  recorded,
  type RunText,
} from '../../projections/search/texts.js';
import { graderOutputsOf } from '../../projections/sweep/grader-outputs.js';
import type { Run } from '../../projections/sweep/sweep.js';
import type { RunEntries } from '../../replay/read-runs.js';
import { readStoredLine } from '../../replay/run-entries.js';
import { isTooLargeToDiff, patchOf } from '../workspace/diff.js';
import { fileChanges } from '../workspace/evidence.js';
import { LayerCache } from '../workspace/layers.js';

export class StoredTexts {
  private readonly layers: LayerCache;
  private readonly redact = redactor(process.env);

  constructor(
    private readonly ledger: string,
    private readonly search: Pick<Search, 'places' | 'scoring'>,
    /** Called for each blob that is missing or altered. The rest of the run is still read. */
    private readonly onLostBlob: (run: Run, error: ReplayError) => void,
  ) {
    this.layers = new LayerCache(ledger);
  }

  async *of(run: Run, entries: RunEntries): AsyncGenerator<RunText> {
    const { places } = this.search;
    yield* this.outputTexts(run, entries);
    if (places.includes('diff')) yield* this.unlessLost(run, 'diff', this.diffTexts(run));
    if (places.includes('grader')) yield* this.graderTexts(run);
  }

  close(): void {
    this.layers.close();
  }

  private reportLost(run: Run, error: unknown): void {
    if (!(error instanceof ReplayError) || error.code !== 'damage') throw error;
    this.onLostBlob(run, error);
  }

  private async *unlessLost(run: Run, place: Place, texts: AsyncIterable<RunText>) {
    try {
      yield* texts;
    } catch (error) {
      this.reportLost(run, error);
      yield incomplete(place);
    }
  }

  private async *outputTexts(run: Run, entries: RunEntries): AsyncGenerator<RunText> {
    const output = new OutputTexts(run, this.search.places);
    let answer = run.end?.answer ?? null;
    for await (const entry of entries) {
      if (isType(entry, 'run.finished')) answer ??= entry.data.answer ?? null;
      try {
        const line = await readStoredLine(this.ledger, entry);
        if (line) for (const text of output.read(line)) yield text;
      } catch (error) {
        this.reportLost(run, error);
        yield* OUTPUT_PLACES.map(incomplete);
      }
    }
    yield* output.finish(answer);
  }

  private async *diffTexts({ end }: Run): AsyncGenerator<RunText> {
    if (!end?.evidence) return;
    yield recorded('diff');
    if (!end.evidence.changes) return;
    for await (const change of this.layers.iterate(end.evidence, fileChanges)) {
      const patch = patchOf(change).map(lineRedactor(this.redact));
      yield diffText(this.redact(change.path), patch);
      if (isTooLargeToDiff(change)) yield incomplete('diff');
    }
  }

  private async *graderTexts(run: Run): AsyncGenerator<RunText> {
    const { scoring } = this.search;
    yield* (run.verdicts.get(scoring)?.checks ?? []).map(checkText);
    yield* noVerdictTexts(run, scoring);
    for (const output of graderOutputsOf(run, scoring)) {
      yield* this.unlessLost(run, 'grader', this.printedTexts(output));
    }
  }

  private async *printedTexts({ grader, text = '', blob }: GraderOutput): AsyncGenerator<RunText> {
    const source = { place: 'grader', part: grader } as const;
    if (blob === undefined) {
      yield { ...source, text };
      return;
    }
    // A blob is verified only at its end, and no hit may come from one that has been altered.
    await checkBlob(this.ledger, blob);
    const [decoder, blocks] = [new StringDecoder(), new LineBlocks()];
    for await (const chunk of readBlob(this.ledger, blob)) {
      yield { ...source, text: blocks.add(decoder.write(chunk)) };
    }
    yield { ...source, text: blocks.rest() + decoder.end() };
  }
}

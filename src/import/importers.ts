import { badInput } from '../../ledgers/errors.js';
import { OPENING_LINE } from '../../ledgers/line.js';
import { AGENTS } from '../../projections/agents/index.js';
import { unique } from '../../projections/collections.js';
import { formatList } from '../../projections/words.js';
import { abBench } from './ab-bench.js';
import { harnessKit } from './harness-kit.js';
import { agentOutputImporter } from './agent-output.js';
import { atif } from './atif/atif.js';
import { harbor } from './harbor/harbor.js';
import type { Importer } from './importer.js';
import { notTextError, problemAt, type InputFile } from './input-file.js';
import { inspect } from './inspect/inspect.js';
import { promptfoo } from './promptfoo.js';
import { sweBench } from './swe-bench.js';
import { table } from './table.js';
import { tangleCost } from './tangle/cost.js';
import { tangleRollout } from './tangle/rollout.js';
import { tangleStaircase } from './tangle/staircase.js';

/** In the order of detection. The table importer comes last, because it accepts any text. */
const IMPORTERS: readonly Importer[] = [
  abBench,
  harnessKit,
  harbor,
  inspect,
  atif,
  promptfoo,
  tangleCost,
  tangleRollout,
  tangleStaircase,
  ...AGENTS.map(agentOutputImporter),
  sweBench,
  table,
];

/** The options that only some importers accept. */
export const READ_OPTIONS = unique(IMPORTERS.flatMap(({ acceptedOptions }) => acceptedOptions));

function detectImporter(file: InputFile, candidates: readonly Importer[]): Importer {
  if (file.form === 'text' && file.text.trim() === '') {
    throw problemAt(
      file,
      undefined,
      'it is empty',
      'If an agent printed nothing, name the agent with --from.',
    );
  }
  const found = candidates.find((importer) => importer.detect(file));
  if (!found && file.form !== 'text') throw notTextError(file);
  return found ?? table;
}

export function importerFor(file: InputFile, from: string | undefined): Importer {
  if (OPENING_LINE.test(file.text)) {
    throw problemAt(file, undefined, 'it is a ledger', 'Import it with --from ledger.');
  }
  const candidates = IMPORTERS.filter(({ forms = ['text'] }) => forms.includes(file.form));
  if (from === undefined) return detectImporter(file, candidates);
  const kind = ['csv', 'tsv', 'json', 'jsonl'].includes(from) ? table.kind : from;
  const requested = IMPORTERS.find((importer) => importer.kind === kind);
  if (requested && candidates.includes(requested)) return requested;
  if (requested) {
    throw file.form === 'text'
      ? badInput(`${file.name} is a file`, `Name the folder, for ${kind}.`)
      : notTextError(file);
  }
  throw badInput(
    `cannot import from "${from}"`,
    `The kinds are ${formatList([...IMPORTERS.map((each) => each.kind), 'ledger'], 30)}.`,
  );
}

import { badInput } from '../../ledgers/errors.js';
import { OPENING_LINE } from '../../ledgers/events/line.js';
import { AGENTS } from '../../projections/agents/index.js';
import { unique } from '../../projections/base/collections.js';
import { formatList } from '../../projections/base/format.js';
import { notTextError, problemAt, type InputFile } from '../system/input/input-file.js';
import { abBench } from './ab-bench/import.js';
import { agentOutputImporter } from './agent-output/import.js';
import { atif } from './atif/import.js';
import type { Importer, ReadOptions } from './base/importer.js';
import { claudeSession } from './claude-session/import.js';
import { codexSession } from './codex-session/import.js';
import { harbor } from './harbor/import.js';
import { harnessKit } from './harness-kit/import.js';
import { inspect } from './inspect/import.js';
import { lmEval } from './lm-eval/import.js';
import { promptfoo } from './promptfoo/import.js';
import { sweBench } from './swe-bench/import.js';
import { table } from './table/import.js';
import { tangleCost } from './tangle/import-cost.js';
import { tangleRollout } from './tangle/import-rollout.js';
import { tangleStaircase } from './tangle/import-staircase.js';
import { terminalBench } from './terminal-bench/import.js';

/** In the order of detection. The table importer comes last, because it accepts any text. */
const IMPORTERS: readonly Importer[] = [
  abBench,
  harnessKit,
  harbor,
  terminalBench,
  inspect,
  atif,
  promptfoo,
  lmEval,
  tangleCost,
  tangleRollout,
  tangleStaircase,
  claudeSession,
  codexSession,
  ...AGENTS.map(agentOutputImporter),
  sweBench,
  table,
];

/** The options that only some importers accept. */
export const READ_OPTIONS = unique(IMPORTERS.flatMap(({ acceptedOptions }) => acceptedOptions));

/** Enough for a ledger's first entry, however it is indented. */
const OPENING_CHARACTERS = 500;

function detectImporter(file: InputFile, candidates: readonly Importer[]): Importer {
  if (file.form === 'text' && file.text.trim() === '') {
    throw problemAt(
      file,
      undefined,
      'it is empty',
      'If an agent printed nothing, name the agent with --from.',
    );
  }
  if (/"type":\s*"ledger\.opened"/.test(file.text.slice(0, OPENING_CHARACTERS))) {
    const problem =
      'it is a ledger that was edited or reformatted, so its hashes cannot be checked';
    throw problemAt(file, undefined, problem, 'Import the ledger as it was written.');
  }
  const found = candidates.find((importer) => importer.detect(file));
  if (!found && file.form !== 'text') throw notTextError(file);
  return found ?? table;
}

export function importerFor(
  file: InputFile,
  { from, map }: ReadOptions & { from?: string },
): Importer {
  if (OPENING_LINE.test(file.text)) {
    const hint = file.path.endsWith('.zst')
      ? 'Unpack it with zstd -d.'
      : 'Import it with --from ledger.';
    throw problemAt(file, undefined, 'it is a ledger', hint);
  }
  const candidates = IMPORTERS.filter(({ forms = ['text'] }) => forms.includes(file.form));
  if (from === undefined) {
    const detected = detectImporter(file, candidates);
    return map && detected.isAlsoTable && file.form === 'text' ? table : detected;
  }
  const kind = ['csv', 'tsv', 'xlsx', 'json', 'jsonl'].includes(from) ? table.kind : from;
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

/**
 * Imports files into a ledger. Every file is read and checked before the first entry is written.
 */
import { existsSync } from 'node:fs';
import { badInput } from '../../ledgers/errors.js';
import { redactor, type Redact } from '../../ledgers/events/redact.js';
import { isLedgerFile } from '../../ledgers/reading/is-ledger.js';
import { START } from '../../ledgers/reading/reader.js';
import { unique } from '../../projections/base/collections.js';
import { formatList } from '../../projections/base/format.js';
import { wholeSweep } from '../../projections/sweep/fold-sweep.js';
import { Pipeline, type Results } from '../../replay/pipeline.js';
import { openAndFold } from '../record/open-and-fold.js';
import { loadZstd } from '../system/input/decompress.js';
import { readInput, type InputFile } from '../system/input/input-file.js';
import { defaultStderrPaths } from './agent-output/import.js';
import type { Importer } from './base/importer.js';
import { flagOf, watchOptions } from './base/unused-options.js';
import { importerFor, READ_OPTIONS } from './importers.js';
import { loadFile, planFile, type LoadedFile } from './importing/file.js';
import {
  writeImportPlan,
  type ImportOptions,
  type ImportPlan,
  type ImportSummary,
} from './importing/import-plan.js';
import { storedFacts } from './importing/non-run-events.js';
import { Reconciler } from './importing/reconcile.js';
import { requireSameColumns, storedColumns } from './importing/stored-columns.js';
import { planLedger } from './ledger/merge.js';
import { origins } from './ledger/origins.js';
import { LEDGER_KIND, readOtherLedger, type OtherLedger } from './ledger/read.js';
import { countCallsOnce } from './sessions/count-once.js';
import { storedKinds, warnOfOverlap } from './tangle/overlap.js';

export type { ImportOptions, ImportSummary };

type Source = LoadedFile | OtherLedger;

const STORED_PROJECTIONS = {
  sweep: wholeSweep,
  columns: storedColumns,
  facts: storedFacts,
  kinds: storedKinds,
  origins,
};

const unusedFlagWarning = (flag: string) => `${flag} does not apply to it, and had no effect`;

async function load(input: InputFile, importer: Importer, options: ImportOptions, redact: Redact) {
  const { watched, unusedFlags } = watchOptions(options, [...READ_OPTIONS, 'arm']);
  const loaded = await loadFile(input, importer, watched, redact);
  loaded.warnings.push(...unusedFlags().map(unusedFlagWarning));
  return loaded;
}

/** Presents several inputs of one importer as a single folder, for `load`. */
function combine(
  [first, ...others]: [InputFile, ...InputFile[]],
  importer: Importer,
): [InputFile, Importer] {
  const { readTogether } = importer;
  if (others.length === 0 || !readTogether) return [first, importer];
  const name = `${first.name} and ${others.length} more`;
  const read: Importer['read'] = (_, options) => readTogether([first, ...others], options);
  return [
    { ...first, path: name, name, form: 'folder' },
    { ...importer, read },
  ];
}

const isLoadedFile = (source: Source): source is LoadedFile => 'importer' in source;

/**
 * Refuses an option that no source's importer would use, because giving it is probably a mistake.
 */
function requireOptionsApply(sources: Source[], options: ImportOptions): void {
  const unused = READ_OPTIONS.find(
    (name) =>
      options[name] !== undefined &&
      !sources.filter(isLoadedFile).some(({ importer }) => importer.acceptedOptions.includes(name)),
  );
  if (unused === undefined) return;
  const kinds = formatList(
    unique(sources.map((source) => (isLoadedFile(source) ? source.importer.kind : LEDGER_KIND))),
  );
  throw badInput(`${flagOf(unused)} does not apply to ${kinds} files`, 'Leave it out.');
}

function relabel(
  sources: Source[],
  { arm: onlyArm, renameArm = {}, seed: firstSeed = 0, seedOffset = 0 }: ImportOptions,
): void {
  const renames = new Map(Object.entries(renameArm));
  const arms = unique(
    sources.flatMap((source) =>
      isLoadedFile(source) ? source.runs.map(({ start }) => start.arm) : [...source.sweep.arms],
    ),
  );
  for (const arm of renames.keys()) {
    if (!arms.includes(arm)) {
      throw badInput(`there is no arm "${arm}" to rename`, `The input has ${formatList(arms)}.`);
    }
  }
  for (const file of sources.filter(isLoadedFile)) {
    for (const run of renames.size > 0 || seedOffset !== 0 ? file.runs : []) {
      const { arm, seed } = run.start;
      run.start = { ...run.start, arm: renames.get(arm) ?? arm, seed: seed + seedOffset };
    }
    const lowestSeed =
      seedOffset + (file.importer.acceptedOptions.includes('seed') ? firstSeed : 0);
    if (lowestSeed > 0) for (const run of file.runs) run.lowestSeed = lowestSeed;
    if (seedOffset !== 0 && file.runs.length === 0) {
      file.warnings.push(unusedFlagWarning('--seed-offset'));
    }
    // The source's plan names the cells as they were before relabelling, so drop it.
    if (onlyArm !== undefined || renames.size > 0 || seedOffset !== 0) file.plan = undefined;
  }
}

/** Updates `stored` after each source, so that a source is also checked against those before it. */
function planSources(
  stored: Results<typeof STORED_PROJECTIONS>,
  sources: Source[],
  options: ImportOptions,
  redact: Redact,
): ImportPlan[] {
  let reconciler: Reconciler | undefined;
  return sources.map((source) => {
    if (isLoadedFile(source)) {
      requireSameColumns(stored.columns, source);
      const counted = countCallsOnce(source, stored.sweep);
      return planFile(counted, stored, (reconciler ??= new Reconciler(stored.sweep)), redact);
    }
    reconciler = undefined;
    const plan = planLedger(source, stored, options, redact);
    const unused = READ_OPTIONS.filter((name) => options[name] !== undefined).map(flagOf);
    return { ...plan, warnings: [...plan.warnings, ...unused.map(unusedFlagWarning)] };
  });
}

export async function importSources(
  sources: Source[],
  into: string,
  options: ImportOptions,
  redact: Redact,
) {
  requireOptionsApply(sources, options);
  relabel(sources, options);
  // Plan before creating the ledger, so that files that contradict each other do not leave an empty
  // ledger behind.
  const plansForEmptyLedger = existsSync(into)
    ? null
    : planSources(new Pipeline(STORED_PROJECTIONS).results(START), sources, options, redact);
  const { writer, folded } = await openAndFold(into, new Pipeline(STORED_PROJECTIONS), options);
  try {
    const plans =
      plansForEmptyLedger && writer.tip.entries === 1
        ? plansForEmptyLedger
        : planSources(folded, sources, options, redact);
    warnOfOverlap(folded.kinds, plans);
    let continues = false;
    for (const planned of plans) {
      for (const warning of planned.warnings) options.onWarning?.(`${planned.name}: ${warning}`);
      const origin = { ...planned.origin, ...(continues && { continues }) };
      await writeImportPlan(writer, { ...planned, origin }, redact);
      // A file that adds nothing is not written, so the next file does not continue it.
      if (planned.summary.changed) continues = true;
    }
    return plans.map(({ summary }) => summary);
  } finally {
    await writer.close();
  }
}

/** Imports `paths` into a ledger, creating it if need be. If any file is bad, none is imported. */
export async function importFiles(
  paths: readonly string[],
  into: string,
  options: ImportOptions = {},
): Promise<ImportSummary[]> {
  const redact = redactor(process.env);
  const stderrPaths = new Set(paths.flatMap(defaultStderrPaths));
  const sources: Source[] = [];
  const groups = new Map<Importer, [InputFile, ...InputFile[]]>();
  // Importers look into the files of a folder, and those beside a named one, without waiting.
  await loadZstd();
  try {
    for (const path of paths.filter((each) => !stderrPaths.has(each))) {
      if (options.from === LEDGER_KIND || (await isLedgerFile(path))) {
        sources.push(await readOtherLedger(path));
        continue;
      }
      const input = await readInput(path);
      const importer = importerFor(input, options);
      if (!importer.readTogether) sources.push(await load(input, importer, options, redact));
      else if (groups.has(importer)) groups.get(importer)?.push(input);
      else groups.set(importer, [input]);
    }
    for (const [importer, inputs] of groups) {
      sources.push(await load(...combine(inputs, importer), options, redact));
    }
    return await importSources(sources, into, options, redact);
  } finally {
    for (const each of sources) if (!isLoadedFile(each)) await each.source.file.close();
  }
}

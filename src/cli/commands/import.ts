import { setFlagsFromString } from 'node:v8';
import { badInput, ReplayError } from '../../../ledgers/errors.js';
import { formatInteger, formatList, plural } from '../../../projections/base/format.js';
import { importFiles, type ImportOptions, type ImportSummary } from '../../formats/import-files.js';
import { printable } from '../../ui/text/printable.js';
import { print, warn } from '../terminal/output.js';

export interface ImportFlags extends ImportOptions {
  into: string;
  wait?: number;
}

function describe({
  path,
  kind,
  reading,
  arms,
  tasks,
  added,
  updated,
  unchanged,
  unscored,
  changed,
}: ImportSummary): string[] {
  const effects = [
    `added ${plural(added, 'run')}`,
    ...(tasks === 0
      ? [changed ? 'and its spend, which --project cost shows' : 'and nothing new']
      : []),
    ...(updated > 0 ? [`completed ${formatInteger(updated)}`] : []),
    ...(unchanged > 0 ? [`${formatInteger(unchanged)} already there`] : []),
  ];
  const contents = `${plural(tasks, 'task')}; ${arms.length === 1 ? 'arm' : 'arms'} ${formatList(arms)}`;
  return [
    `${path} (${kind}): ${effects.join(', ')}`,
    ...(tasks > 0
      ? [`  ${contents}${unscored > 0 ? `; ${formatInteger(unscored)} unscored` : ''}`]
      : []),
    ...(reading === null ? [] : [`  ${reading}`]),
  ];
}

export async function importCommand(
  paths: string[],
  { into, wait, ...options }: ImportFlags,
): Promise<void> {
  // V8 would let the heap grow to four times what is in use before it collects a parsed table that
  // is no longer needed. A lower limit than this one costs time, and saves no more memory.
  setFlagsFromString('--heap-growing-percent=70');
  const flags = { ...options, waitSeconds: wait, onWarning: warn };
  const summaries = await importFiles(paths, into, flags).catch((error: unknown) => {
    if (!(error instanceof ReplayError) || error.code !== 'bad-input') throw error;
    throw badInput(`${error.message}; nothing was imported`, error.hint);
  });
  await print(`${summaries.flatMap(describe).map(printable).join('\n')}\n`);
}

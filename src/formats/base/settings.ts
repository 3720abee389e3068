/**
 * Identifies a source's tasks and arm settings by digests and short labels. The full settings are
 * not stored, because they may hold secrets.
 */
import stableStringify from 'fast-json-stable-stringify';
import { sha256 } from '../../../ledgers/events/line.js';
import type { Fields } from '../../../projections/agents/fields.js';
import { compareText, groupBy, unique } from '../../../projections/base/collections.js';
import { formatList } from '../../../projections/base/format.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import type { ImportedRun } from './importer.js';

const SECRET_KEY = /(^|_)(api_?)?(key|token|secret|password|credentials?)$/i;
const MAX_SHOWN = 3;

export function shortDigest(value: unknown, length = 16): string {
  return sha256(stableStringify([value])).slice(0, length);
}

/**
 * Null and empty values count as unset, because versions of a tool differ in whether they write
 * unset settings.
 */
function isSet(value: unknown): boolean {
  if (value === null || value === undefined) return false;
  return typeof value !== 'object' || Object.keys(value).length > 0;
}

export function withoutUnsetOrSecret(settings: Fields): Fields {
  return Object.fromEntries(
    Object.entries(settings).filter(([key, value]) => isSet(value) && !SECRET_KEY.test(key)),
  );
}

/**
 * Returns `scope:label`. The label shows up to three numbers, flags or levels, and a digest stands
 * for the rest.
 */
export function settingsLabel(scope: string, settings: Fields): string {
  const all = Object.entries(withoutUnsetOrSecret(settings)).sort(([a], [b]) => compareText(a, b));
  const shown = all
    .filter(([, value]) =>
      typeof value === 'string'
        ? /^(none|minimal|low|medium|x?high|max)$/.test(value)
        : typeof value !== 'object',
    )
    .slice(0, MAX_SHOWN)
    .map(([key, value]) => `${key}-${String(value)}`);
  const parts = shown.length < all.length ? [...shown, shortDigest(all, 8)] : shown;
  return `${scope}:${parts.join('+') || 'default'}`;
}

/**
 * Puts the runs in the arm that the user named with --arm. Their settings are dropped, so the arm
 * holds whatever the user imports under that name.
 */
export function applyArmOption(file: InputFile, runs: ImportedRun[], arm: string | undefined) {
  if (arm === undefined) return runs;
  const arms = unique(runs.map(({ start }) => start.arm));
  if (arms.length > 1) {
    const problem = `it has several arms (${formatList(arms)}), so --arm cannot name them`;
    throw problemAt(file, undefined, problem, 'Use --rename-arm OLD=NEW.');
  }
  const stated = unique(runs.flatMap(({ settings = [] }) => settings));
  if (groupBy(stated, (each) => each.split(':')[0]).size < stated.length) {
    const problem = 'its runs differ in their settings, so --arm cannot name them all';
    throw problemAt(file, undefined, problem, 'Leave it out, or import each part by itself.');
  }
  return runs.map((run) => ({ ...run, settings: undefined, start: { ...run.start, arm } }));
}

/** Finds a table's header, since a title and notes may come before it. */
import type { Column } from './grid.js';
import type { TableOptions } from './layout.js';
import { fieldForName, normaliseName } from './names.js';

/** How many lines are searched for the header. */
export const HEADER_LINES = 30;

/** One way to split the line at `index` into fields. */
interface HeaderCandidate {
  index: number;
  fields: string[];
}

/** Prefers the most known column names, and then the most columns. */
export function findHeader<Candidate extends HeaderCandidate>(
  candidates: readonly Candidate[],
  { map = {}, armColumns = [] }: TableOptions,
): Candidate | undefined {
  const wanted = new Set([...Object.values(map), ...armColumns].filter(Boolean).map(normaliseName));
  const isKnown = (name: string) =>
    wanted.has(normaliseName(name)) || fieldForName(name) !== undefined;
  const plausible = candidates
    .map((candidate) => {
      const names = candidate.fields.filter((name) => name.trim() !== '');
      const namesTask = names.some(
        (name) => wanted.has(normaliseName(name)) || fieldForName(name) === 'task',
      );
      // Only a line with a task column can outrank an earlier line, because a data row may also say
      // "pass" many times.
      const known = namesTask ? new Set(names.filter(isKnown).map(normaliseName)).size : 0;
      return { candidate, width: names.length, known };
    })
    .filter(({ width }) => width >= 2);
  const widest = Math.max(...plausible.map(({ width }) => width));
  const likelyHeaders = plausible.filter(
    ({ known, width }) => known > 0 && (known > 1 || width * 2 >= widest),
  );
  const first = likelyHeaders[0] ?? plausible[0];
  return plausible
    .filter(({ candidate }) => candidate.index === first?.candidate.index)
    .sort((a, b) => b.known - a.known || b.width - a.width)[0]?.candidate;
}

/** A column without a name, such as the row numbers that pandas writes, is not read. */
export function namedColumns(names: readonly string[]): Column[] {
  return names.map((name, index) => ({ name, index })).filter(({ name }) => name !== '');
}

import { badInput } from '../../ledgers/errors.js';
import { formatList } from '../base/format.js';
import { givenVerdictOf } from './amendments.js';
import { cellName, type Run, type Sweep } from './sweep.js';

/**
 * Finds a run of the recorded sweep by its id, by a unique prefix of its id, or by task/arm/seed,
 * which names the run that gives that cell its result.
 */
export function findRun(sweep: Sweep, name: string): Run {
  const { runs, cells } = sweep;
  const cell = cells.values().find((each) => cellName(each) === name);
  const given = cell && givenVerdictOf(sweep, cell);
  const exact = runs.get(name) ?? (given ? runs.get(given.target) : cell?.run);
  if (exact) return exact;
  if (cell) throw badInput(`cell ${name} has not been run`);
  const [only, ...others] =
    name === '' ? [] : [...runs.values()].filter(({ id }) => id.startsWith(name));
  if (only && others.length === 0) return only;
  if (only) {
    throw badInput(
      `"${name}" starts the ids of ${formatList(
        [only, ...others].map(({ id }) => id),
        5,
      )}`,
      'Give more of it.',
    );
  }
  throw badInput(
    `there is no run "${name}"`,
    'Give its id, which --project runs lists, or task/arm/seed.',
  );
}

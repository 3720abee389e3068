/** The report's cautions about choices that were made with results already in view. */
import { countOf, unique } from '../base/collections.js';
import { formatInteger, formatList, plural } from '../base/format.js';
import { exclusionOf } from '../sweep/amendments.js';
import { defaultBaseline, type ArmNames } from '../sweep/comparisons.js';
import { tasksAfterPilot } from '../sweep/settled-prefix.js';
import { cellKey, type Sweep } from '../sweep/sweep.js';
import type { Note, OutcomeName } from './types.js';

const MAX_NAMES = 5;

export interface Choices {
  /** What the report was asked for. */
  requested: { baseline?: string; outcome?: OutcomeName; where?: readonly string[] };
  /** What the report uses. */
  baseline: string | null;
  outcome: OutcomeName;
  /** What it would use if it were asked for nothing. */
  defaultOutcome: OutcomeName;
  dropped: readonly ArmNames[];
}

/** Names what is new: arms, tasks and seeds that no cell had before, or else only counts the cells. */
function describeAdded({ cells, earlier: { addedCells } }: Sweep): string {
  const added = new Set(addedCells.map(cellKey));
  const original = cells.values().filter((cell) => !added.has(cellKey(cell)));
  const parts = (['arm', 'task', 'seed'] as const).flatMap((part) => {
    const known = new Set(original.map((cell) => cell[part]));
    const names = unique(addedCells.map((cell) => cell[part])).filter((name) => !known.has(name));
    return names.length > 0
      ? `${part}${names.length > 1 ? 's' : ''} ${formatList(names.map(String), MAX_NAMES)}`
      : [];
  });
  return parts.length > 0 ? parts.join('; ') : plural(added.size, 'cell');
}

function* subsetNote(sweep: Sweep): Generator<Note> {
  const { design } = sweep.plan;
  if (!design) return;
  const planned = new Set(sweep.cells.values().map(({ task }) => task));
  // An excluded task is listed with the amendments.
  const tasks = design.tasks.filter((task) => !exclusionOf(sweep, { task }));
  const count = countOf(tasks, (task) => planned.has(task));
  if (count === tasks.length) return;
  const later = tasksAfterPilot(sweep);
  if (later > 0) {
    yield {
      code: 'pilot',
      message: `This is a pilot of ${plural(count, 'task')}, drawn at random. They count toward the whole sweep, which has ${formatInteger(later)} more.`,
    };
    return;
  }
  const how =
    design.limit === undefined
      ? '--tasks chose them'
      : `--limit ${design.limit} took the first ones`;
  yield {
    code: 'subset',
    message: `This covers ${formatInteger(count)} of the sweep file's ${plural(tasks.length, 'task')}. ${how}, so they are no random sample.`,
  };
}

function* baselineNote(sweep: Sweep, { requested, baseline }: Choices): Generator<Note> {
  const usual = defaultBaseline(sweep);
  const planned = sweep.earlier.first?.baseline ?? usual.baseline;
  // Of two arms that nothing sets apart, either makes the same comparison.
  const isFree = usual.source === 'order' && sweep.arms.size <= 2;
  if (baseline === null || baseline === planned || isFree) return;
  const byLedger = exclusionOf(sweep, { arm: planned ?? '' })
    ? 'by an amendment'
    : 'in a later plan';
  const how = requested.baseline === undefined ? byLedger : 'with --baseline';
  yield {
    code: 'baseline-chosen',
    message: `${baseline} was chosen as the baseline afterwards, ${how}, in place of ${planned ?? ''}. A baseline that is picked for its result overstates the differences.`,
  };
}

/** `sweep` is as it was recorded, before its amendments are applied. */
export function* choiceNotes(sweep: Sweep, choices: Choices): Generator<Note> {
  const { requested, outcome, dropped } = choices;
  if (sweep.loop) return;
  if (sweep.earlier.addedCells.length > 0) {
    yield {
      code: 'extended',
      message: `The sweep was extended after results were in, by ${describeAdded(sweep)}. If those results prompted it, p overstates the evidence.`,
    };
  }
  yield* subsetNote(sweep);
  yield* baselineNote(sweep, choices);
  if (dropped.length > 0) {
    const names = formatList(
      dropped.map(([arm, baseline]) => `${arm} against ${baseline}`),
      MAX_NAMES,
    );
    yield {
      code: 'dropped-comparisons',
      message: `p is also corrected for ${names}, planned while results came in and not shown here.`,
    };
  }
  const { first } = sweep.earlier;
  const isReplanned = first !== null && first.outcome !== (sweep.plan.outcome ?? null);
  if (outcome !== choices.defaultOutcome || isReplanned) {
    yield {
      code: 'outcome-chosen',
      message: `The outcome "${outcome}" was chosen afterwards. If the results prompted that, p overstates the evidence.`,
    };
  }
  if (requested.where?.length) {
    yield {
      code: 'subgroup',
      message: `The subgroup ${requested.where.join(' and ')} was chosen afterwards, with --where, and p is not corrected for the others that could have been chosen.`,
    };
  }
}

/** What `replay amend` changed, and what follows from that. */
import { countOf } from '../../../projections/base/collections.js';
import { plural } from '../../../projections/base/format.js';
import {
  amendmentsOf,
  describeAmendment,
  describeChange,
} from '../../../projections/sweep/amendments.js';
import { defaultBaseline } from '../../../projections/sweep/comparisons.js';
import { sweepUnderScoring } from '../../../projections/sweep/scoring-view.js';
import { needsRun, type Sweep } from '../../../projections/sweep/sweep.js';
import type { AmendOutcome } from '../../record/amend.js';
import { section, type Block } from '../text/document.js';

function factsOf(recordedSweep: Sweep) {
  const { sweep, scoring } = sweepUnderScoring(recordedSweep, {});
  const cells = sweep.cells.values();
  return {
    scoring,
    baseline: defaultBaseline(sweep).baseline,
    isDecided: sweep.decided !== null,
    toRun: countOf(cells, ({ run }) => needsRun(run)),
    // A rescore passes over excluded runs.
    toGrade: countOf(
      cells,
      ({ run }) => run !== null && run.verdicts.size > 0 && !run.verdicts.has(scoring),
    ),
  };
}

function consequencesOf({ before, after }: AmendOutcome): string[] {
  const [was, now] = [factsOf(before), factsOf(after)];
  return [
    was.baseline !== now.baseline && `The baseline is now ${now.baseline ?? ''}.`,
    was.isDecided &&
      !now.isDecided &&
      'The decision to stop early was taken on other results. Resume to decide again.',
    now.toRun > was.toRun && `A resume has ${plural(now.toRun - was.toRun, 'more cell')} to run.`,
    now.toGrade > was.toGrade &&
      `${plural(now.toGrade - was.toGrade, 'run has', 'runs have')} no verdict in ${now.scoring}. Resume or rescore to grade that.`,
  ].filter((line) => line !== false);
}

export function amendingDocument(outcome: AmendOutcome): Block[] {
  const { before, after, head } = outcome;
  const made = after.amendments.filter((each) => !before.amendments.includes(each));
  const undone = before.amendments.filter((each) => !after.amendments.includes(each));
  const inForce = amendmentsOf(after).map(describeAmendment);
  const changed = (made.length > 0 ? made : undone).map(describeChange).join('; ');
  return [
    {
      kind: 'answer',
      text: changed
        ? `${made.length > 0 ? 'Amended' : 'Undone'}: ${changed}.`
        : 'That is in force already, so nothing was written.',
    },
    ...consequencesOf(outcome).map((text): Block => ({ kind: 'paragraph', text })),
    ...section('In force', inForce.length > 0 ? [{ kind: 'list', items: inForce }] : []),
    { kind: 'paragraph', text: `Head ${head}` },
  ];
}

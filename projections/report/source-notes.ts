/** Notes about results that come from different graders, models or imported sources. */
import { countOf, groupBy, unique } from '../base/collections.js';
import { formatList, plural } from '../base/format.js';
import { verdictOf, type Run } from '../sweep/sweep.js';
import type { Note } from './types.js';

export function* sourceNotes(runs: readonly Run[], scoring: string): Generator<Note> {
  // Most reports have no such runs, and can skip the grouping below.
  if (!runs.some((run) => run.start.source ?? verdictOf(run, scoring)?.graders)) return;
  const scoredRunsByTask = groupBy(
    runs.filter((run) => run.cell?.run === run && !run.givenVerdict && verdictOf(run, scoring)),
    ({ start }) => start.task,
  );
  const mixed = countOf(
    scoredRunsByTask.values(),
    (groupRuns) => unique(groupRuns.map((run) => verdictOf(run, scoring)?.graders)).length > 1,
  );
  if (mixed > 0) {
    yield {
      code: 'mixed-graders',
      message: `On ${plural(mixed, 'task')}, the runs were not all judged by the same graders. \`replay rescore\` grades alike those whose evidence is stored.`,
    };
  }
  for (const [arm, groupRuns] of groupBy(runs, ({ start }) => start.arm)) {
    const models = groupRuns.some(({ start }) => start.source)
      ? unique(groupRuns.flatMap(({ start }) => start.agent?.model ?? []))
      : [];
    if (models.length > 1) {
      yield { code: 'mixed-models', message: `${arm} pools runs of ${formatList(models, 4)}.` };
    }
  }
  if (runs.some(({ start }) => start.source?.stoppedEarly)) {
    yield {
      code: 'imported-decided',
      message:
        'Some results are from a sweep that was stopped once it looked decided, so the ordinary test overstates them.',
    };
  }
  const differing = unique(runs.flatMap(({ start }) => start.source?.task ?? []));
  if (differing.length > 0) {
    yield {
      code: 'different-tasks',
      message: `The sources disagree on the content of ${formatList(differing, 5)}. Each version is a task of its own, as NAME@DIGEST, and is paired with no other.`,
    };
  }
}

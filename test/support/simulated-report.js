// Folds made-up sweeps with a known truth through the report, for simulations.
import { report } from '../../projections/report/report.js';

/**
 * `drawTask()` gives, for each arm, a list with an item for each seed. An item is a pass (true or
 * false), a score, a status such as 'error', or a list of those for a cell that was tried again.
 */
export function simulatedReport(tasks, drawTask, options) {
  const projection = report(options);
  const state = projection.init();
  const fold = (type, run, data) => projection.fold(state, { type, run, data });
  for (let task = 0; task < tasks; task++) {
    drawTask().forEach((seeds, arm) =>
      seeds.forEach((tries, seed) =>
        [tries].flat().forEach((result, attempt) => {
          const run = `${task}/${arm}/${seed}/${attempt}`;
          fold('run.started', run, { task: `t${task}`, arm: `arm${arm}`, seed });
          fold('run.finished', run, { status: typeof result === 'string' ? result : 'completed' });
          if (typeof result === 'boolean') fold('verdict', run, { pass: result });
          if (typeof result === 'number') {
            fold('verdict', run, { pass: result === 1, score: result, scoreOnly: true });
          }
        }),
      ),
    );
  }
  return projection.result(state, { head: '', entries: 0 });
}

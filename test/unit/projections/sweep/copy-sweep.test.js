import fc from 'fast-check';
import { expect, it } from 'vitest';
import { applyAmendments } from '../../../../projections/sweep/apply-amendments.js';
import { copySweep } from '../../../../projections/sweep/copy-sweep.js';
import { emptySweep, foldIntoSweep } from '../../../../projections/sweep/fold-sweep.js';
import { check } from '../../../support/arbitraries.js';

const [tasks, arms, ids] = [
  ['t1', 't2', 't3'],
  ['a', 'b'],
  ['r0', 'r1', 'r2', 'r3', 'r4'],
].map((names) => fc.constantFrom(...names));
// A run may follow any other, also one of another task or arm.
const starts = fc.array(
  fc.record({ task: tasks, arm: arms, follows: ids }, { requiredKeys: ['task', 'arm'] }),
  { minLength: 1, maxLength: 5 },
);
const changes = fc.array(
  fc.oneof(
    fc.record({ action: fc.constantFrom('pass', 'fail'), target: ids }),
    fc.record({ action: fc.constant('exclude-task'), target: tasks }),
    fc.record({ action: fc.constant('exclude-arm'), target: arms }),
  ),
  { minLength: 1, maxLength: 2 },
);

function sweepOf(runs, amendments) {
  const sweep = emptySweep();
  const add = (type, run, data) => foldIntoSweep(sweep, { seq: 0, type, run, data });
  runs.forEach((start, index) => {
    add('run.started', `r${index}`, { ...start, seed: 0 });
    add('run.finished', `r${index}`, { status: 'completed' });
    add('verdict', `r${index}`, { pass: false });
  });
  add('sweep.amended', null, { changes: amendments, reason: 'made up' });
  return sweep;
}

it('amends a sweep whose runs and cells refer only to each other, and leaves the record as it was', () => {
  check(
    fc.property(starts, changes, (runs, amendments) => {
      const recorded = sweepOf(runs, amendments);
      const amended = applyAmendments(recorded);
      expect(recorded).toEqual(sweepOf(runs, amendments));
      expect(amended).toEqual(applyAmendments(copySweep(recorded, {})));
      const cells = [...amended.cells.values()];
      for (const { run } of cells) expect(run).toBe(amended.runs.get(run.id));
      for (const { cell, follows } of amended.runs.values()) {
        expect([null, ...cells]).toContain(cell);
        expect(follows).toBe(amended.runs.get(follows?.id));
      }
    }),
    200,
  );
});

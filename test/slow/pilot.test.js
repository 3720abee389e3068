import { expect, it } from 'vitest';
import { sweep, tasks, usage } from '../support/sweep.js';

const twoArms = (more) =>
  sweep({ arms: { a: {}, b: {} }, tasks: tasks(8), ...more }, `${usage(0.25)}; echo done`);

it('runs the first tasks of the order as a pilot, which counts and decides nothing', () => {
  const box = twoArms({ budget: { usd: 100 } });
  const order = JSON.parse(box.finish('--dry-run --format json').stdout).cells;
  const names = order.map(({ task, arm, seed }) => `${task}/${arm}/${seed}`);

  const pilot = box.finish('--pilot 3');
  expect(box.launches()).toEqual(names.slice(0, 6));
  expect(pilot.stdout).toMatch(/anytime-valid[^]*3 of 8 tasks[^]*This is a pilot/);
  expect(pilot.stderr).toContain('Finishing the whole sweep costs about $2.50.');
  expect(pilot.stderr).toContain('To run the rest: replay run sweep.json --ledger l.jsonl\n');
  expect(pilot.stderr).not.toContain('warning');
  expect(box.run('l.jsonl --gate no-worse=0.99').stdout).toContain('5 tasks are still to run');
  expect(box.finish(`--tasks ${order[0].task}`).stderr).not.toContain('To run the rest');

  const { power } = JSON.parse(box.finish('--dry-run --detect 0.2 --format json').stdout);
  expect(power).toMatchObject({ tasks: 8, measuredTasks: 3, usd: 2.5 });
  expect(power.usdNeeded).toBe((power.tasksNeeded - 3) * 0.5);

  const whole = JSON.parse(box.finish('--format json').stdout);
  expect(box.launches()).toEqual(names);
  expect(whole.anytime).toBe(false);
  expect(whole.notes.map(({ code }) => code)).not.toContain('extended');
});

it('warns of a design and a budget that are too small, before the first run', () => {
  const box = twoArms({ tasks: tasks(2), budget: { usd: 0.5, usdPerRun: 0.25 } });
  expect(box.go().stderr).toMatch(/can ever be significant[^]*may not finish[^]*\[\d\/4 done/);
});

it('spends nothing when --detect is given without --dry-run', () => {
  const box = twoArms();
  expect(box.go('--detect 0.1').stderr).toContain('Add --dry-run');
  expect(box.launches()).toEqual([]);
});

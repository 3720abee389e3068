import { expect, it } from 'vitest';
import { sweep, tasks } from '../support/sweep.js';

it('selects a task or an arm whose name has a comma', () => {
  const all = ['x', 'x, y', 'y', 'z'].map((id) => ({ ...tasks(1)[0], id }));
  const box = sweep({ tasks: all, arms: { 'a,b': {}, c: {} } });
  box.ok(['run', 'sweep.json', '--tasks', 'x, y,z', '--arms', 'a,b'], { env: box.env });
  expect(box.launches().sort()).toEqual(['x, y/a,b/0', 'z/a,b/0']);
});

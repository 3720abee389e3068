import { expect, it } from 'vitest';
import { chooseView } from '../../../../src/cli/commands/show-view.js';
import { errorOf } from '../../../support/source.js';

it.each([
  [{ project: 'reprot' }, /no projection "reprot".*\n.*report/],
  [{ project: 'cost', baseline: 'rules' }, /--baseline does not apply/],
  [{ project: 'cost', gate: ['better'] }, /--gate does not apply/],
  [{ project: 'rollout', format: 'csv' }, /no csv format/],
])('%j is refused, with what would be right', async (flags, expected) => {
  const { code, message, hint } = await errorOf(chooseView(flags));
  expect([code, `${message}\n${hint}`]).toEqual(['bad-input', expect.stringMatching(expected)]);
});

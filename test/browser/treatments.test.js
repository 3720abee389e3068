import { it } from 'vitest';
import { AS_CLAUDE, claudeRun, sweep } from '../support/sweep.js';
import { fileOf, textOf, useBrowser } from './support.js';

const open = useBrowser();

it('says ahead of the answer that a skill was never used', async () => {
  const box = sweep({ agent: AS_CLAUDE, arms: { a: {}, b: { skills: 'herons' } } }, claudeRun([]));
  box.write('herons/SKILL.md', 'Count them.');
  box.finish();
  const page = await open(fileOf(box));
  await textOf(page, '#answer > *').toMatch(/^Arm b never used the skill herons \(0 of 1 run\)/);
  await textOf(page, '#figures').toContain('skill herons0 of 1 run');
});

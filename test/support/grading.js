import { expect } from 'vitest';
import { librarySweep } from './runner.js';
import { tasks } from './sweep.js';

/** Runs each case, [label, passes, script], as an arm of one sweep. Returns the sweep, and its runs by arm. */
export async function expectVerdicts({ files = {}, beside = {}, graders, ...config }, cases) {
  const arms = Object.fromEntries(
    cases.map(([label], index) => [label, { env: { CASE: String(index) } }]),
  );
  const box = librarySweep(
    { arms, concurrency: 2, guards: {}, tasks: tasks(1, { workspace: 'w', graders }), ...config },
    '. "$OUT/case-$CASE"',
  );
  for (const [name, content] of Object.entries({ readme: 'Scripted.\n', ...files })) {
    box.write(`w/${name}`, content);
  }
  for (const [name, content] of Object.entries(beside)) box.write(name, content);
  cases.forEach(([, , script], index) => box.write(`out/case-${index}`, `${script}\n`));
  await box.finish();

  const runs = Object.fromEntries((await box.runs()).map((run) => [run.arm, run]));
  expect(cases.map(([label]) => [label, runs[label].status, runs[label].pass])).toEqual(
    cases.map(([label, pass]) => [label, 'completed', pass]),
  );
  return { box, runs };
}

import { expect, it } from 'vitest';
import { sandbox } from '../support/command.js';

/** The lists in a command's help, in order: each heading, and the flags or commands under it. */
function listsOf(command) {
  const { stdout } = sandbox().ok(command);
  const lists = [...stdout.matchAll(/^(\S.*):\n((?: {2}.*\n)+)/gm)].map(([, heading, items]) => ({
    heading,
    names: [...items.matchAll(/^ {2}(?:-\w, )?([\w-]+)/gm)].map(([, name]) => name),
  }));
  return { lists, width: Math.max(...stdout.split('\n').map((line) => line.length)) };
}

it("lists the common flags of run first, and other harnesses' flags last and apart", () => {
  const { lists, width } = listsOf('run --help');
  expect(lists[0].names).toEqual(expect.arrayContaining(['--dry-run', '--tasks', '--concurrency']));
  expect(Math.max(...lists.map(({ names }) => names.length))).toBeLessThanOrEqual(12);
  expect(width).toBeLessThanOrEqual(80);

  const foreign = lists.filter(({ heading }) => /ab-bench-v2|harness-kit/.test(heading));
  expect(lists.slice(-foreign.length)).toEqual(foreign);
  expect(foreign.flatMap(({ names }) => names)).toEqual(
    expect.arrayContaining(['--reps', '--mode', '--budget', '--host', '--suite', '--out']),
  );
});

it('lists the commands by job, before any flag', () => {
  const { lists, width } = listsOf('--help');
  expect(lists[0]).toEqual({ heading: 'Run a sweep', names: ['init', 'check', 'run', 'audit'] });
  const names = lists.flatMap((list) => list.names);
  expect(names.indexOf('help')).toBe(names.findIndex((name) => name.startsWith('-')) - 1);
  expect(width).toBeLessThanOrEqual(80);
});

const MARKS = {
  1: { pass: true },
  0: { pass: false },
  '?': { pass: null },
  T: { status: 'timeout' },
  C: { status: 'capped' },
  Q: { status: 'quota', reason: 'rate limit' },
};

/**
 * Results from a picture of each arm: a word for each task, a mark for each seed. `.` is a cell
 * that never ran. `more` adds fields to each.
 */
export function results(arms, more = () => ({})) {
  return Object.entries(arms).flatMap(([arm, picture]) =>
    picture
      .trim()
      .split(/ +/)
      .flatMap((seeds, index) =>
        [...seeds].flatMap((mark, seed) => {
          if (mark === '.') return [];
          const result = {
            id: `${arm}/${index}/${seed}`,
            task: `t${index}`,
            arm,
            seed,
            ...MARKS[mark],
          };
          return { ...result, ...more(result) };
        }),
      ),
  );
}

export const event = (type, run, data = {}) => ({ type, run, data });

export const started = (run, task, arm, more = {}) =>
  event('run.started', run, { task, arm, seed: 0, ...more });

export const finished = (run, status, more = {}) => event('run.finished', run, { status, ...more });

/** The start and the end of a run of arm `a`. `start` adds fields to the first, and the rest to the second. */
export const ran = (run, task, status, { start, ...end } = {}) => [
  started(run, task, 'a', start),
  finished(run, status, end),
];

export const planned = (tasks, arms, seeds, more = {}) =>
  event('sweep.planned', null, {
    tasks: tasks.map((id) => ({ id })),
    arms: arms.map((name) => ({ name })),
    seeds,
    ...more,
  });

// A small made-up sweep with known results, written without running anything.
import { ledgerText } from '../support/chain.js';
import { sandbox } from '../support/command.js';

export const ARMS = ['old', 'new', 'late'];
/** For each task, a letter for each seed of each arm: Passed, Failed or Timed out. */
const RESULTS = [
  'FFF PPP FFF',
  'FFF PPP PPP',
  'FFT PPP FFF',
  'FFP FFF FFF',
  'FFF FFF FPF',
  'PPP FFF PPP',
  'FFF FFF FFF',
  'PFF PPF PPP',
  'TTT PPP PPP',
  ...Array(7).fill('PPP PPP PPP'),
];

/**
 * The runs go one at a time, arm by arm, and each is named `TASK.ARM.SEED`. The first takes as long
 * as all the others. A second scoring, `lenient`, was started and passes everything.
 */
export function madeUpSweep({ arms = ARMS, taskName = (index) => `t${index}` } = {}) {
  const [events, verdicts] = [[], []];
  let seconds = 0;
  const add = (type, run, data) =>
    events.push([type, run, data, new Date(Date.UTC(2026, 11, 25, 10, 0, seconds)).toISOString()]);
  for (const [column, arm] of arms.entries()) {
    for (const [index, results] of RESULTS.entries()) {
      for (const [seed, letter] of [...results.split(' ')[column % 3]].entries()) {
        const task = taskName(index);
        const run = `${task}.${arm}.${seed}`;
        const wallSeconds = seconds === 0 ? 1430 : 10;
        add('run.started', run, { task, arm, seed });
        add('stream.event', run, { fd: 1, n: 0, text: `I am ${run}` });
        seconds += wallSeconds;
        add('cost.receipt', run, { usd: 1 + column });
        add('run.finished', run, { status: letter === 'T' ? 'timeout' : 'completed', wallSeconds });
        if (letter === 'T') continue;
        add('verdict', run, { pass: letter === 'P' });
        verdicts.push(['verdict', run, { scoring: 'lenient', pass: true }]);
      }
    }
  }
  const box = sandbox();
  box.write(
    'l.jsonl',
    ledgerText([...events, ['scoring.started', null, { scoring: 'lenient' }], ...verdicts]),
  );
  return box;
}

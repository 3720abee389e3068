import { describe, expect, it } from 'vitest';
import { reportOf } from '../../../../projections/report/report.js';
import { ledgerStatus, titleOf } from '../../../../projections/status.js';
import { applyAmendments } from '../../../../projections/sweep/apply-amendments.js';
import { wholeSweep } from '../../../../projections/sweep/fold-sweep.js';
import { liveProgressOf } from '../../../../projections/sweep/sweep-status.js';
import {
  describeBriefly,
  resumeAdvice,
  statusLabel,
  statusSentence,
} from '../../../../src/ui/views/status.js';
import { holdout, TASKS } from '../../../support/loop.js';
import { event, finished, started } from '../../../support/results.js';
import {
  failed,
  given,
  orphanReconciled,
  passed,
  ran,
  runGraded,
  runnerStarted,
  runStarted,
  sweepPlanned,
} from '../../../support/schedule.js';
import { simulatedLoop } from '../../../support/simulated-loop.js';
import { fold } from '../../../support/source.js';

const [ALIVE, GONE, UNSEEN] = [{ isAlive: true }, { isAlive: false }, {}];
const RESUME = 'replay run sweep.yaml';

const running = (plan) => [sweepPlanned({ tasks: 2, ...plan }), runnerStarted({ resume: RESUME })];
const stopped = (reason) => event('sweep.stopped', null, { reason });
const wholeRun = [running(), passed('t0/a'), passed('t1/a'), stopped('finished')];
const rescoring = (scoring, more) => event('scoring.started', null, { scoring, ...more });
const rescored = (scoring) => event('scoring.finished', null, { scoring });
const amended = (action, target) =>
  event('sweep.amended', null, { changes: [{ action, target }], reason: 'broken' });
const SOURCE = { sha256: 'a'.repeat(64), bytes: 1 };
const imported = (name, ...runs) => [
  event('import.started', null, { kind: 'table', name, ...SOURCE }),
  runs.map(([arm, status = 'completed']) => [
    started(arm, 't0', arm, { source: SOURCE }),
    finished(arm, status),
  ]),
  event('import.finished', null),
];

const statusWhen =
  (observed, scoring) =>
  ({ sweep }) =>
    ledgerStatus(applyAmendments(sweep), scoring ?? sweep.scoring, observed);
const labelsWhen =
  (...args) =>
  (state) =>
    statusWhen(...args)(state).map(statusLabel);

describe('a sweep', () => {
  it.each([
    [ALIVE, 'running', null],
    [GONE, 'killed', RESUME],
    [UNSEEN, 'unfinished', RESUME],
  ])('whose runner recorded no stop, with %o, is %s', (observed, state, resume) => {
    given(running(), runStarted('t0/a'))
      .when(statusWhen(observed))
      .thenMatches([{ work: 'sweep', state, resume }]);
  });

  it('has not finished just because every cell has', () => {
    given(running(), passed('t0/a'), passed('t1/a')).when(labelsWhen(GONE)).thenEquals(['Killed']);
  });

  it.each([
    ['quota', 'Stopped: quota'],
    ['signal', 'Interrupted'],
    ['finished', 'Partly run'],
  ])('with a cell left and the stop %s is "%s"', (reason, label) => {
    given(running(), passed('t0/a'), stopped(reason)).when(labelsWhen(UNSEEN)).thenEquals([label]);
  });

  it('forgets a kill once it is resumed', () => {
    const resumed = [running(), runStarted('t0/a'), runnerStarted(), orphanReconciled('t0/a')];
    given(resumed).when(labelsWhen(ALIVE)).thenEquals(['Running']);
    given(resumed, passed('t0/a'), passed('t1/a'), stopped('finished'))
      .when(statusWhen(UNSEEN))
      .thenMatches([{ state: 'finished', resume: null }]);
  });

  it('is known to be killed once another command has written', () => {
    given(running(), amended('exclude-task', 't1')).when(labelsWhen(ALIVE)).thenEquals(['Killed']);
  });

  it('is decided until an amendment changes the results', () => {
    const decision = event('sweep.decided', null, { scoring: 'original', comparisons: [] });
    const history = [running({ tasks: 3 }), passed('t0/a'), decision, stopped('decided')];
    given(history).when(labelsWhen(UNSEEN)).thenEquals(['Decided early']);
    given(history, amended('exclude-task', 't0'))
      .when(labelsWhen(UNSEEN))
      .thenEquals(['Partly run']);
  });

  it('is a pilot while tasks are to follow', () => {
    const design = { tasks: ['t0', 't1'], arms: ['a'], seeds: 1, pilot: { tasks: 1, of: 2 } };
    given(running({ tasks: 1, design }), passed('t0/a'), stopped('finished'))
      .when(labelsWhen(UNSEEN))
      .thenEquals(['Pilot']);
  });

  it('is taken up again by a later plan', () => {
    given(wholeRun, sweepPlanned({ tasks: 3 }))
      .when(labelsWhen(UNSEEN))
      .thenEquals(['Unfinished']);
  });

  it('says nothing of its end if the ledger is damaged', () => {
    given(running())
      .when(statusWhen({ ...GONE, isDamaged: true }))
      .thenMatches([{ state: 'damaged', resume: null }]);
  });

  it("counts a killed runner's runs as cut off, but not those that go on on a worker", () => {
    const progressWhen =
      (observed) =>
      ({ sweep }) =>
        liveProgressOf(sweep, [...sweep.cells.values()], observed);
    const history = [running(), runStarted('t0/a'), runStarted('t1/a', { worker: 'w' })];
    given(history).when(progressWhen(GONE)).thenMatches({ inFlight: 1, cutOff: 1 });
    given(history).when(progressWhen(UNSEEN)).thenMatches({ inFlight: 2, cutOff: 0 });
  });
});

describe('a ledger with no runner', () => {
  it('waits, is unfinished until the last verdict, and has no command to resume it', () => {
    const plan = sweepPlanned({ tasks: 1, graded: false });
    given().when(labelsWhen(UNSEEN)).thenEquals(['Waiting']);
    given(plan, ran('t0/a', 'completed')).when(labelsWhen(UNSEEN)).thenEquals(['Unfinished']);
    given(plan, passed('t0/a')).when(labelsWhen(UNSEEN)).thenEquals(['Finished']);
    given(plan)
      .when((state) => statusWhen(UNSEEN)(state).map(resumeAdvice))
      .thenEquals([null]);
  });

  it('has finished with an appended result, whose verdict comes first, only if a plan says so', () => {
    const result = [runStarted('t0/a'), runGraded('t0/a', true), finished('t0/a', 'completed')];
    given(sweepPlanned({ tasks: 1 }), result)
      .when(labelsWhen(UNSEEN))
      .thenEquals(['Finished']);
    given(result).when(labelsWhen(UNSEEN)).thenEquals(['Appended']);
  });

  it('is imported even if a run has no result, unless it ends in the middle of an import', () => {
    const history = imported('a.csv', ['old', 'quota']);
    given(history).when(labelsWhen(UNSEEN)).thenEquals(['Imported']);
    given(history)
      .when(statusWhen({ openImport: 'b.csv' }))
      .thenMatches([{ work: 'import', state: 'unfinished', subject: 'b.csv' }]);
  });

  it.each([
    [imported('a.csv', ['old'], ['new']), 'old vs new, from a.csv'],
    [[imported('opus', ['opus']), imported('gpt.json', ['gpt'])], 'opus vs gpt'],
    [imported('a.csv', ['w'], ['x'], ['y'], ['z']), 'w, x and 2 more, from a.csv'],
    [imported('costs.jsonl'), 'costs.jsonl'],
    [[sweepPlanned({ name: 'rules' }), imported('a.csv', ['a'])], 'rules'],
    [[], null],
  ])('has a title that tells it from others (%#)', (history, title) => {
    given(history)
      .when(({ sweep }) => titleOf(sweep))
      .thenEquals(title);
  });
});

describe('a rescore', () => {
  const halfway = [wholeRun, rescoring('new'), runGraded('t0/a', false, { scoring: 'new' })];

  it.each([
    [ALIVE, 'Rescoring'],
    [GONE, 'Rescore stopped'],
    [UNSEEN, 'Rescore unfinished'],
  ])('that has not finished, with %o, is "%s"', (observed, label) => {
    given(halfway).when(labelsWhen(observed)).thenEquals([label]);
  });

  it('of an earlier version recorded no command, so the advice is to repeat it', () => {
    given(halfway)
      .when((state) =>
        statusWhen(GONE)(state).flatMap((each) => [statusSentence(each), resumeAdvice(each)]),
      )
      .thenEquals([
        'The rescore new was stopped part-way, with 1 of 2 runs graded.',
        'To finish it, repeat the command that started it.',
      ]);
  });

  it('does not hide a killed sweep, and is not hidden by a resumed one', () => {
    const history = [running(), passed('t0/a'), rescoring('new')];
    given(history).when(labelsWhen(ALIVE)).thenEquals(['Rescoring', 'Killed']);
    given(history, rescored('new')).when(labelsWhen(UNSEEN)).thenEquals(['Killed']);
    given(history, runnerStarted())
      .when(labelsWhen(ALIVE))
      .thenEquals(['Running', 'Rescore stopped']);
  });

  it('that another has replaced matters only to whoever asks for its scoring', () => {
    const history = [halfway, rescoring('newer'), rescored('newer')];
    given(history).when(labelsWhen(UNSEEN)).thenEquals(['Finished']);
    given(history).when(labelsWhen(UNSEEN, 'new')).thenEquals(['Rescore stopped']);
  });

  it('meets no gate until it has finished, even with every verdict in', () => {
    const tasks = Array.from({ length: 8 }, (_, index) => `t${index}`);
    const history = [
      running({ tasks: 8, arms: { a: 'main', b: 'main' } }),
      tasks.map((task) => [failed(`${task}/a`), passed(`${task}/b`)]),
      stopped('finished'),
      rescoring('new'),
      tasks.map((task) =>
        ['a', 'b'].map((arm) => runGraded(`${task}/${arm}`, arm === 'b', { scoring: 'new' })),
      ),
    ];
    const gated =
      (scoring) =>
      ({ sweep }) => {
        const { gates, notes } = reportOf(sweep, { head: '' }, { scoring, gate: ['better'] });
        return [gates[0].met, notes.find(({ code }) => code === 'unfinished-rescore')?.message];
      };
    const said = 'The rescore new is unfinished, with 16 of 16 runs graded. These figures';
    given(history)
      .when(gated('new'))
      .thenEquals([false, `${said} cover only those.`]);
    given(history)
      .when(gated())
      .thenEquals([true, `${said} are by scoring original.`]);
    given(history, rescored('new')).when(gated('new')).thenEquals([true, undefined]);
  });
});

describe('a loop', () => {
  /** A loop of two generations and then a trial, as it stands after each of its entries. */
  function history(passes) {
    const loop = simulatedLoop(
      { careful: (generation) => ({ passes: [`t${generation}`, ...passes] }) },
      { evolve: { generations: 2 }, config: { tasks: [...TASKS, ...holdout(6)] } },
    );
    loop.evolve();
    loop.certify({ seeds: 1 });
    return loop.entries.map((_, index) => fold(wholeSweep, loop.entries.slice(0, index + 1)));
  }
  const stagesOf = (sweeps, observed) =>
    sweeps
      .map((sweep) => describeBriefly(statusWhen(observed)({ sweep })[0]))
      .filter((words, index, all) => words !== all[index - 1]);

  it('goes through its generations and its trial, and a kill at any entry says where', () => {
    const sweeps = history(holdout(6).map(({ id }) => id));
    const stages = (search, trial) => [
      'unfinished, before generation 1 of 2',
      `${search}, before generation 1 of 2`,
      `${search}, at generation 1 of 2`,
      `${search}, at generation 2 of 2`,
      'finished, at generation 2 of 2',
      trial,
      'certified',
    ];
    expect(stagesOf(sweeps, ALIVE)).toEqual(stages('running', 'certifying'));
    expect(stagesOf(sweeps, GONE)).toEqual(stages('killed', 'killed'));
  });

  it('is not certified by a trial that shows no gain', () => {
    expect(stagesOf(history([]), UNSEEN).at(-1)).toBe('not certified');
  });
});

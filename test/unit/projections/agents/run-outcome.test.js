import { describe, expect, it } from 'vitest';
import { TRANSCRIPT_BYTES } from '../../../../projections/agents/byte-budget.js';
import {
  classifyRun,
  defaultIdleSeconds,
  limitReached,
  wasRefusedAtStart,
} from '../../../../projections/agents/run-outcome.js';

const WORKING = { modelResponded: true, toolRunning: false, providerError: null, ended: false };
const QUOTA = { status: 'quota', reason: 'rate limit' };
const LOGIN = { status: 'error', reason: 'bad key', cause: 'login' };
const OVERLOADED = { status: 'error', reason: 'overloaded' };

describe('a run is stopped', () => {
  const LIMITS = { timeoutSeconds: 600, idleSeconds: 120, graceSeconds: 5, usd: 2 };
  const SECONDS = { running: 200, quiet: 0, ended: null, trouble: null, overCost: null };
  const limitFor = ({ limits, activity, seconds, bytes }) =>
    limitReached(
      { ...LIMITS, ...limits },
      { ...WORKING, ...activity },
      { ...SECONDS, ...seconds },
      { output: 0, transcript: 0, ...bytes },
    );
  const unserved = { providerError: QUOTA, modelResponded: false };

  it.each([
    ['at its time limit', { seconds: { running: 600 } }, ['timeout', 600]],
    [
      'at its time limit during a tool call',
      { activity: { toolRunning: true }, seconds: { running: 600 } },
      ['timeout', 600],
    ],
    ['after a long silence', { seconds: { quiet: 120 } }, ['idle', 120]],
    ['a grace after its result', { seconds: { ended: 5 } }, ['grace', 5]],
    ['a second after it passed its cost limit', { seconds: { overCost: 1 } }, ['cost', 2]],
    [
      'after 10 s of refusals from the start',
      { activity: unserved, seconds: { trouble: 10 } },
      ['refusal', 10],
    ],
    [
      'after 60 s of refusals once it has work to lose',
      { activity: { providerError: QUOTA }, seconds: { trouble: 60 } },
      ['refusal', 60],
    ],
    [
      'after 60 s of failed logins',
      { activity: { providerError: LOGIN }, seconds: { trouble: 60 } },
      ['refusal', 60],
    ],
    ['for more than 2 GB of output', { bytes: { output: 2e9 + 1 } }, ['output', 2e9]],
    [
      'for too long a transcript',
      { bytes: { transcript: TRANSCRIPT_BYTES + 1 } },
      ['transcript', TRANSCRIPT_BYTES],
    ],
  ])('%s', (_, run, limit) => {
    expect(limitFor(run)).toEqual(limit);
  });

  it.each([
    [
      'just short of every limit',
      {
        seconds: { running: 599, quiet: 119, overCost: 0.9 },
        bytes: { output: 2e9, transcript: TRANSCRIPT_BYTES },
      },
    ],
    [
      'for silence during a tool call',
      { activity: { toolRunning: true }, seconds: { quiet: 199 } },
    ],
    [
      'for silence without an idle limit',
      { limits: { idleSeconds: null }, seconds: { quiet: 199 } },
    ],
    ['for cost or silence during its grace', { seconds: { ended: 4, overCost: 4, quiet: 199 } }],
    ['after 9 s of refusals from the start', { activity: unserved, seconds: { trouble: 9 } }],
    [
      'after 59 s of refusals once it has work to lose',
      { activity: { providerError: QUOTA }, seconds: { trouble: 59 } },
    ],
    [
      'while it retries an error that is no refusal',
      { activity: { providerError: OVERLOADED }, seconds: { trouble: 199 } },
    ],
  ])('not %s', (_, run) => {
    expect(limitFor(run)).toBe(null);
  });

  it.each([
    [30, 10],
    [100, 200],
    [300, 3600],
  ])('by default after %i s of silence when its time limit is %i s', (idle, timeout) => {
    expect(defaultIdleSeconds(timeout)).toBe(idle);
  });
});

const outcomeOf = ({ activity, ...observed }) =>
  classifyRun({
    reading: { status: 'completed' },
    stopped: null,
    exitCode: 0,
    isText: false,
    changedFiles: false,
    ...observed,
    activity: { ...WORKING, ...activity },
  });

describe('a run that exits by itself', () => {
  const silent = { isText: true, activity: { modelResponded: false } };

  it.each([
    [
      'is completed if its output says so, whatever the exit code',
      { exitCode: 1 },
      { status: 'completed' },
    ],
    [
      'is dead without an answer or a change',
      silent,
      { status: 'dead', reason: 'it exited without an answer or a change' },
    ],
    [
      'is completed without an answer if it changed files',
      { ...silent, changedFiles: true },
      { status: 'completed' },
    ],
    [
      'crashed if its output is cut short',
      { reading: { status: 'interrupted', reason: 'cut' }, exitCode: 137 },
      { status: 'error', cause: 'crash', reason: 'cut (exit code 137)' },
    ],
    [
      'crashed if nothing explains its error',
      { reading: OVERLOADED },
      { ...OVERLOADED, cause: 'crash' },
    ],
    [
      "did not crash if the error was the provider's",
      { reading: OVERLOADED, activity: { providerError: OVERLOADED } },
      OVERLOADED,
    ],
    ['keeps the cause that its output gives', { reading: LOGIN }, LOGIN],
    [
      'keeps the reset time of a refusal',
      { reading: { ...QUOTA, reset: { after: 9 } } },
      { ...QUOTA, reset: { after: 9 } },
    ],
  ])('%s', (_, observed, outcome) => {
    expect(outcomeOf(observed)).toEqual(outcome);
  });
});

describe('a run that the runner stopped', () => {
  it.each([
    [{ by: 'cost', limit: 2 }, 'capped', 'spent more than its $2.00'],
    [{ by: 'output', limit: 2e9 }, 'capped', 'printed more than 2 GB'],
    [{ by: 'transcript', limit: 5e6 }, 'capped', 'its own messages came to more than 5 MB'],
    [{ by: 'idle', limit: 30 }, 'dead', 'silent for 30 s'],
    [{ by: 'SIGINT' }, 'interrupted', 'stopped by SIGINT'],
  ])('with %j is %s', (stopped, status, reason) => {
    expect(outcomeOf({ stopped })).toEqual({ status, reason });
  });

  it.each(['idle', 'refusal'])("for %s ends with the provider's error, if there is one", (by) => {
    expect(outcomeOf({ stopped: { by }, activity: { providerError: QUOTA } })).toEqual(QUOTA);
  });

  it.each(['grace', 'timeout', 'SIGINT'])(
    'for %s keeps a result that it had already given',
    (by) => {
      expect(outcomeOf({ stopped: { by }, activity: { ended: true } })).toEqual({
        status: 'completed',
      });
    },
  );
});

describe('a run at its time limit of 40 s', () => {
  const TIMEOUT = { status: 'timeout', reason: 'still working after 40 s' };
  const NOTHING = { status: 'dead', reason: 'nothing came in 40 s' };
  const SILENT = { status: 'dead', reason: 'silent for the last 20 s of 40 s' };
  const unanswered = { modelResponded: false };

  it.each([
    ['timed out if it spoke in the second half', { quietSeconds: 19 }, {}, TIMEOUT],
    ['is dead if it was silent for the second half', { quietSeconds: 20 }, {}, SILENT],
    [
      'timed out if the silence was a tool call',
      { quietSeconds: 39 },
      { activity: { toolRunning: true } },
      TIMEOUT,
    ],
    ['is dead if the model never answered', {}, { activity: unanswered }, NOTHING],
    [
      'timed out if it prints plain text and changed files',
      { quietSeconds: 39 },
      { isText: true, changedFiles: true },
      TIMEOUT,
    ],
    [
      'is dead despite changed files if its output would show a tool call',
      { quietSeconds: 20 },
      { changedFiles: true },
      SILENT,
    ],
    [
      'timed out if it prints plain text and still wrote to stderr',
      { quietSeconds: 1 },
      { isText: true, activity: unanswered },
      TIMEOUT,
    ],
    [
      'is dead if it prints plain text and printed nothing',
      { quietSeconds: 40 },
      { isText: true, activity: unanswered },
      NOTHING,
    ],
    [
      'was refused if no request was served',
      {},
      { activity: { ...unanswered, providerError: QUOTA } },
      QUOTA,
    ],
    [
      'was refused if the refusals had lasted 10 s',
      { troubleSeconds: 10 },
      { activity: { providerError: QUOTA } },
      QUOTA,
    ],
    [
      'timed out if the refusals had only just begun',
      { troubleSeconds: 9 },
      { activity: { providerError: QUOTA } },
      TIMEOUT,
    ],
  ])('%s', (_, stopped, observed, outcome) => {
    expect(outcomeOf({ ...observed, stopped: { by: 'timeout', limit: 40, ...stopped } })).toEqual(
      outcome,
    );
  });
});

it.each([
  [QUOTA, false, true],
  [LOGIN, false, true],
  [{ status: 'error', cause: 'model' }, false, true],
  [OVERLOADED, false, false],
  [QUOTA, true, false],
])(
  '%j, with an answer from the model %s, is a refusal at the start: %s',
  (outcome, modelResponded, expected) => {
    expect(wasRefusedAtStart(outcome, { modelResponded })).toBe(expected);
  },
);

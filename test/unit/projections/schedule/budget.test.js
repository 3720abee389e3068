import { describe, expect, it } from 'vitest';
import { checkBudget, checkJudgeBudget } from '../../../../projections/schedule/budget.js';
import { REUSED_STAGE } from '../../../../projections/sweep/loop-state.js';
import {
  costBilled,
  costReserved,
  crashed,
  given,
  orphanReconciled,
  passed,
  preflightRan,
  refused,
  runFinished,
  runnerStarted,
  runStarted,
  sweepPlanned,
} from '../../../support/schedule.js';

const budgetOf = (budget) => [
  sweepPlanned({ arms: { a: 'main', b: 'main' }, budget }),
  runnerStarted(),
];
const askingFor =
  (arm, { starting, ...needs } = {}) =>
  (state) =>
    checkBudget(state, arm, starting, needs);
const reserves = (usd, tokens = null) => ({ fits: true, reserve: { usd, tokens } });
const refusedWith = (words) => ({ fits: false, why: expect.stringContaining(words) });

describe('a run reserves', () => {
  it('nothing without a budget', () => {
    given(budgetOf({}), passed('t0/a', { usd: 900 }))
      .when(askingFor('a'))
      .thenEquals(reserves(null));
  });

  it.each([{ usdPerRun: 2 }, { usdPerRun: 2, usd: 10 }])('usdPerRun under %j', (budget) => {
    given(budgetOf(budget), passed('t0/a', { usd: 0.1 }))
      .when(askingFor('a'))
      .thenEquals(reserves(2));
  });

  it("the cost of its arm's most expensive run so far", () => {
    given(
      budgetOf({ usd: 10 }),
      passed('t0/a', { usd: 2 }),
      passed('t1/a', { usd: 1 }),
      passed('t0/b', { usd: 3 }),
    )
      .when(askingFor('a'))
      .thenEquals(reserves(2));
  });

  it("another arm's cost until its own arm has finished a run", () => {
    given(budgetOf({ usd: 10 }), passed('t0/a', { usd: 2 }))
      .when(askingFor('b'))
      .thenEquals(reserves(2));
  });

  it.each([
    ['a run that crashed', crashed('t1/a', { usd: 4 })],
    ['a judge', costBilled('t0/a', { phase: 'judge', usd: 4 })],
    ['a preflight', [preflightRan('a', 'completed'), costBilled('preflight/a', { usd: 4 })]],
  ])('no more because of %s, although that cost counts as spent', (_, charge) => {
    given(budgetOf({ usd: 6 }), passed('t0/a', { usd: 1 }), charge)
      .when(askingFor('a'))
      .thenEquals(reserves(1));
    given(budgetOf({ usd: 5.99 }), passed('t0/a', { usd: 1 }), charge)
      .when(askingFor('a'))
      .thenEquals(refusedWith('$5.00 of $5.99'));
  });

  it('the amount that an unusual job asks for', () => {
    given(budgetOf({ usd: 10, usdPerRun: 1 }))
      .when(askingFor('a', { usd: 7 }))
      .thenEquals(reserves(7));
  });
});

describe('a budget in dollars', () => {
  const threeRuns = (usd) => ['t0/a', 't1/a', 't2/a'].map((cell) => passed(cell, { usd }));

  it('refuses the run that would pass it, and says what to raise', () => {
    given(budgetOf({ usd: 1 }), threeRuns(0.3))
      .when(askingFor('a'))
      .thenEquals({
        fits: false,
        why: '$0.90 of $1.00 is spent or reserved, and the next run needs $0.30; raise budget.usd to go on',
      });
  });

  it('can be spent to the cent, whatever floating point makes of the sum', () => {
    given(budgetOf({ usd: 0.3 }), passed('t0/a', { usd: 0.1 }), passed('t1/a', { usd: 0.1 }))
      .when(askingFor('a'))
      .thenEquals(reserves(0.1));
  });

  it('allows not even a free run once it is spent', () => {
    given(budgetOf({ usd: 1 }), passed('t0/a', { usd: 0 }), passed('t0/b', { usd: 1 }))
      .when(askingFor('a'))
      .thenEquals(refusedWith('$1.00 of $1.00'));
  });

  it('holds across a resume, until a later plan raises it', () => {
    const spent = [budgetOf({ usd: 1 }), threeRuns(0.3)];
    given(spent, runnerStarted()).when(askingFor('a')).thenMatches({ fits: false });
    given(spent, budgetOf({ usd: 1.2 }))
      .when(askingFor('a'))
      .thenEquals(reserves(0.3));
  });

  it.each([
    ['is in progress', []],
    ['was orphaned', [costBilled('t0/a', { usd: null }), orphanReconciled('t0/a')]],
  ])('counts the reservation of a run that %s', (_, end) => {
    given(
      budgetOf({ usd: 3, usdPerRun: 2 }),
      runStarted('t0/a'),
      costReserved('t0/a', { usd: 2 }),
      end,
    )
      .when(askingFor('a'))
      .thenEquals(refusedWith('$2.00 of $3.00 is spent or reserved ($2.00 of it assumed'));
  });

  it.each([
    [{ usd: 0.5 }, reserves(2)],
    [
      { usd: 0.5, complete: false },
      refusedWith('$2.00 of $3.00 is spent or reserved ($1.50 of it'),
    ],
    [{ usd: 2.5, complete: false }, refusedWith('$2.50 of $3.00 is spent or reserved, and')],
  ])('releases a reservation only for a complete receipt: %j', (receipt, answer) => {
    given(
      budgetOf({ usd: 3, usdPerRun: 2 }),
      runStarted('t0/a'),
      costReserved('t0/a', { usd: 2 }),
      costBilled('t0/a', receipt),
      runFinished('t0/a', 'completed'),
    )
      .when(askingFor('a'))
      .thenEquals(answer);
  });

  it('counts an orphan that had no reservation as the usual cost, once that is known', () => {
    given(
      budgetOf({ usd: 2.5 }),
      runStarted('t0/a'),
      costReserved('t0/a', { usd: null }),
      orphanReconciled('t0/a'),
      passed('t0/a', { usd: 1 }),
    )
      .when(askingFor('a'))
      .thenEquals(refusedWith('$2.00 of $2.50 is spent or reserved ($1.00 of it assumed'));
  });

  it('counts runs that are about to start, and money that is held for other jobs', () => {
    const budget = budgetOf({ usd: 3, usdPerRun: 1 });
    given(budget)
      .when(askingFor('a', { starting: ['a', 'b'] }))
      .thenEquals(reserves(1));
    given(budget)
      .when(askingFor('a', { starting: ['a', 'b', 'a'] }))
      .thenMatches({ fits: false });
    given(budget)
      .when(askingFor('a', { heldUsd: 2.5 }))
      .thenMatches({ fits: false });
  });

  it('counts a charge that belongs to no run', () => {
    given(budgetOf({ usd: 3, usdPerRun: 1 }), costBilled(null, { usd: 2.5 }))
      .when(askingFor('a'))
      .thenEquals(refusedWith('$2.50 of $3.00'));
  });

  it('does not count refusals', () => {
    given(budgetOf({ usd: 1, usdPerRun: 1 }), refused('t0/a'), refused('t0/a'))
      .when(askingFor('a'))
      .thenEquals(reserves(1));
  });

  it('does not count a run that was paid for in another ledger', () => {
    given(
      budgetOf({ usd: 1, usdPerRun: 1 }),
      runStarted('t0/a', { stage: REUSED_STAGE }),
      costBilled('t0/a', { usd: 5 }),
      runFinished('t0/a', 'completed'),
    )
      .when(askingFor('a'))
      .thenEquals(reserves(1));
  });
});

describe('while the cost of a run is unknown', () => {
  const MUST_WAIT = { fits: false, why: 'the first run must show what one costs' };

  it('only one run starts, of any arm', () => {
    given(budgetOf({ usd: 10 }))
      .when(askingFor('a'))
      .thenEquals(reserves(null));
    given(budgetOf({ usd: 10 }), runStarted('t0/a'))
      .when(askingFor('b'))
      .thenEquals(MUST_WAIT);
    given(budgetOf({ usd: 10 }))
      .when(askingFor('b', { starting: ['a'] }))
      .thenEquals(MUST_WAIT);
  });

  it("an arm starts only one run on another arm's estimate", () => {
    given(budgetOf({ usd: 10 }), passed('t0/a', { usd: 0.01 }), runStarted('t0/b'))
      .when(askingFor('b'))
      .thenEquals(MUST_WAIT);
  });

  it('an arm that reports no cost stops every arm, unless usdPerRun stands in', () => {
    given(budgetOf({ usd: 10 }), passed('t0/a'))
      .when(askingFor('b'))
      .thenEquals({
        fits: false,
        why: 'arm a does not say what it uses, so the budget of $10.00 cannot be held; have it report usage, or set budget.usdPerRun or prices',
      });
    given(budgetOf({ usd: 10, usdPerRun: 1 }), passed('t0/a'))
      .when(askingFor('b'))
      .thenEquals(reserves(1));
  });
});

describe('a budget in tokens', () => {
  it.each([
    [{ input: 100, cacheRead: 100, cacheWrite: 50, output: 9000 }, 250],
    [{ total: 400 }, 400],
  ])('counts the context in %j as %i', (tokens, context) => {
    given(budgetOf({ tokens: 1000 }), passed('t0/a', { tokens }))
      .when(askingFor('a'))
      .thenEquals(reserves(null, context));
  });

  it('holds beside a budget in dollars that has room', () => {
    given(budgetOf({ usd: 10, tokens: 1000 }), passed('t0/a', { usd: 1, tokens: { input: 600 } }))
      .when(askingFor('a'))
      .thenEquals(refusedWith('needs 600 context tokens; raise budget.tokens'));
  });

  it('stops an arm that reports no tokens, unless dollars limit it too', () => {
    given(budgetOf({ tokens: 1000 }), passed('t0/a', { usd: 1 }))
      .when(askingFor('a'))
      .thenEquals(refusedWith('have it report usage, or remove budget.tokens'));
    given(budgetOf({ tokens: 1000, usd: 10 }), passed('t0/a', { usd: 1 }))
      .when(askingFor('a'))
      .thenEquals(reserves(1));
  });
});

describe('a judge', () => {
  const tooMuch = (usd) =>
    `$2.00 of $3.00 is spent or reserved, and the next judge needs ${usd}; raise budget.usd to go on`;

  it.each([
    [1, 0, null],
    [1.5, 0, tooMuch('$1.50')],
    [1, 0.5, tooMuch('$1.00')],
    [0, 5, null],
  ])('that needs %d dollars while %d are held, of the one that is left', (usd, heldUsd, answer) => {
    given(budgetOf({ usd: 3 }), passed('t0/a', { usd: 2 }))
      .when((state) => checkJudgeBudget(state, usd, heldUsd))
      .thenEquals(answer);
  });
});

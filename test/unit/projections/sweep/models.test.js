// All runs here are made up.
import { expect, it } from 'vitest';
import { wholeSweep } from '../../../../projections/sweep/fold-sweep.js';
import { createOtherModelsLookup } from '../../../../projections/sweep/models.js';
import { fold } from '../../../support/source.js';

/** For one arm that requests `model`, each run's other models. A run is given as its `run.finished`. */
function othersOf(model, ends) {
  const events = ends.flatMap((end, seed) => [
    {
      type: 'run.started',
      run: `r${seed}`,
      data: { task: 't', arm: 'a', seed, runner: 'm', agent: { model } },
    },
    { type: 'run.finished', run: `r${seed}`, data: { status: 'completed', ...end } },
  ]);
  const sweep = fold(wholeSweep, events);
  return [...sweep.runs.values()].map(createOtherModelsLookup(sweep)).map(String);
}
const ran = (model, ...models) => ({ model, models });

it.each([
  ['model-a', 'model-a', 'model-a-20260101'],
  ['gpt-5.5', 'gpt-5.5', 'gpt-5.5-2026-01-01'],
  ['sonnet', 'claude-sonnet-4-5', 'claude-sonnet-4-5-20250929'],
  ['sonnet', 'sonnet', 'claude-3-5-sonnet-20241022'],
  ['opus[1m]', 'claude-opus-5-6[1m]', 'claude-opus-5-6'],
  ['default', 'claude-opus-5-6', 'claude-opus-5-6'],
  [undefined, 'claude-sonnet-4-0', 'claude-sonnet-4-20250514'],
  ['sonnet', 'us.anthropic.claude-sonnet-4-5-20250929-v1:0', 'claude-sonnet-4-5-20250929'],
  ['opus', 'claude-opus-4-1@20250805', 'claude-opus-4-1-20250805'],
  ['arn:aws:bedrock:x/abc1', 'arn:aws:bedrock:x/abc1', 'claude-opus-5-6'],
  ['anthropic/claude-haiku-4.5-latest', 'claude-haiku-4-5', 'claude-haiku-4-5'],
])('%s, started as %s and answering as %s, is one model', (requested, started, answered) => {
  const refused = { status: 'quota', model: requested };
  expect(othersOf(requested, [refused, refused, ran(started, answered)])).toEqual(['', '', '']);
});

it.each([
  ['model-a', 'model-a', 'model-b'],
  ['model-a', 'model-b', 'model-b'],
  ['gpt-5', 'gpt-5', 'gpt-5-mini'],
  ['claude-opus-4', 'claude-opus-4', 'claude-opus-4-8'],
  ['opus', 'claude-opus-5-6', 'claude-opus-4-8'],
  ['opus', 'claude-sonnet-4-5', 'claude-sonnet-4-5'],
  [undefined, 'model-a', 'model-b'],
])('%s, started as %s, is not %s, even in every run', (requested, started, answered) => {
  expect(othersOf(requested, [ran(started, answered)])).toEqual([answered]);
});

it('names a model that took over part of most runs', () => {
  const moved = ran('a-1', 'a-1', 'b-1');
  expect(othersOf('a-1', [moved, moved, ran('a-1', 'a-1')])).toEqual(['b-1', 'b-1', '']);
});

it('names the model of a rerouted run, in an arm that requests none', () => {
  expect(othersOf(undefined, [{}, { models: ['b-1'], reroutedFrom: 'a-1' }])).toEqual(['', 'b-1']);
});

it('names the rarer snapshot among runs that have only the model they started with', () => {
  const ends = ['a-20250101', 'a-20260101', 'a-20260101'].map((model) => ({ model }));
  expect(othersOf('a', ends)).toEqual(['a-20250101', '', '']);
});

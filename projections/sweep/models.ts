/** Which models answered a run, and which of them were not its arm's own. */
import { fastFlatMap, getOrSet, groupBy, unique } from '../base/collections.js';
import { canBeSameModel, canResolveTo } from './model-names.js';
import { isFinal, type Run, type Sweep } from './sweep.js';

const listOf = (name: string | null | undefined) => (name ? [name] : []);

/**
 * Where the models that answered were not recorded, this is the model that the run started with, or
 * that another harness reported for it.
 */
export function modelsOf({ start, end }: Pick<Run, 'start' | 'end'>): string[] {
  if (end?.models) return end.models;
  const model = end?.model ?? (start.runner ? null : start.agent?.model);
  return end ? listOf(model) : [];
}

/** What an export keeps, so that an import of it still shows another model's answers. */
export function answeringModelsOf({ end }: Run) {
  return end?.models
    ? { model: end.model, models: end.models, reroutedFrom: end.reroutedFrom }
    : undefined;
}

/** The distinct names, most frequent first. Equally frequent names keep their order. */
function byFrequency(names: readonly string[]): string[] {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a).map(([name]) => name);
}

/**
 * The names among an arm's runs that are not the arm's own model. The requested name may be an
 * alias, so it is narrowed to the name that most runs started with, and then to the name under
 * which that model most often answered.
 */
function otherModelsAmong(runs: readonly Run[]): Set<string> {
  const [requested] = byFrequency(fastFlatMap(runs, ({ start }) => listOf(start.agent?.model)));
  // A run that failed before any answer says little about the arm's model.
  const served = runs.filter(({ end }) => end?.models ?? isFinal(end?.status));
  const started = byFrequency(
    fastFlatMap(served, ({ end }) => listOf(end?.reroutedFrom ?? end?.model)),
  );
  const answered = unique([
    ...byFrequency(fastFlatMap(served, modelsOf)),
    ...fastFlatMap(runs, modelsOf),
  ]);
  const expected = started.find((name) => !requested || canResolveTo(requested, name)) ?? requested;
  // Only the answers show which model a Bedrock ARN or one of gemini's aliases stands for.
  const isUnknown =
    expected === undefined || /^arn:|^(auto(-.*)?|pro|flash(-lite)?)$/.test(expected);
  const own =
    answered.find((name) => isUnknown || canBeSameModel(expected, name)) ?? expected ?? '';
  // A run whose output names no model is stored with the requested name.
  return new Set(answered.filter((name) => name !== requested && !canBeSameModel(own, name)));
}

/** Returns a function that lists the models which answered a run in place of its arm's model. */
export function createOtherModelsLookup(sweep: Sweep): (run: Run) => string[] {
  const runsByArm = groupBy(
    [...sweep.runs.values()].filter((run) => run.cell && modelsOf(run).length > 0),
    ({ start }) => start.arm,
  );
  const othersByArm = new Map<string, Set<string>>();
  return (run) => {
    const { arm } = run.start;
    const runs = runsByArm.get(arm);
    if (!run.cell || !runs) return [];
    const others = getOrSet(othersByArm, arm, () => otherModelsAmong(runs));
    return others.size === 0 ? [] : modelsOf(run).filter((name) => others.has(name));
  };
}

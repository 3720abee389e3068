/** Which models answered a run, and which of them were not its arm's own. */
import { getOrSet, unique } from '../base/collections.js';
import { canBeSameModel, canResolveTo } from './model-names.js';
import { isFinal, type Run, type Sweep } from './sweep.js';

/**
 * Where the models that answered were not recorded, this is the model that the run started with, or
 * that another harness reported for it.
 */
export function modelsOf({ start, end }: Pick<Run, 'start' | 'end'>): string[] {
  if (end?.models) return end.models;
  const model = end?.model ?? (start.runner ? null : start.agent?.model);
  return end && model ? [model] : [];
}

/** What an export keeps, so that an import of it still shows another model's answers. */
export function answeringModelsOf({ end }: Run) {
  return end?.models
    ? { model: end.model, models: end.models, reroutedFrom: end.reroutedFrom }
    : undefined;
}

/** How often each name occurs, in order of first appearance. */
class NameCounts extends Map<string, number> {
  add(name: string | null | undefined): void {
    if (name) this.set(name, (this.get(name) ?? 0) + 1);
  }

  /** Most frequent first. Equally frequent names keep their order. */
  ranked(): string[] {
    return [...this].sort(([, a], [, b]) => b - a).map(([name]) => name);
  }
}

/** The models that an arm's runs name. */
class ArmModels {
  readonly requested = new NameCounts();
  /** A run that failed before any answer says little about the arm's model, so these two leave it out. */
  readonly started = new NameCounts();
  readonly answered = new NameCounts();
  readonly all = new Set<string>();

  add({ start, end }: Run, models: readonly string[]): void {
    const wasServed = end?.models ?? isFinal(end?.status);
    this.requested.add(start.agent?.model);
    if (wasServed) this.started.add(end?.reroutedFrom ?? end?.model);
    for (const model of models) {
      if (wasServed) this.answered.add(model);
      this.all.add(model);
    }
  }
}

/**
 * The names among an arm's runs that are not the arm's own model. The requested name may be an
 * alias, so it is narrowed to the name that most runs started with, and then to the name under
 * which that model most often answered.
 */
function otherModelsAmong(models: ArmModels): Set<string> {
  const [requested] = models.requested.ranked();
  const started = models.started.ranked();
  const answered = unique([...models.answered.ranked(), ...models.all]);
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
  const modelsByArm = new Map<string, ArmModels>();
  for (const run of sweep.runs.values()) {
    const models = modelsOf(run);
    if (!run.cell || models.length === 0) continue;
    getOrSet(modelsByArm, run.start.arm, () => new ArmModels()).add(run, models);
  }
  const othersByArm = new Map<string, Set<string>>();
  for (const [arm, models] of modelsByArm) {
    const others = otherModelsAmong(models);
    if (others.size > 0) othersByArm.set(arm, others);
  }
  return (run) => {
    const others = othersByArm.size > 0 && run.cell && othersByArm.get(run.start.arm);
    return others ? modelsOf(run).filter((name) => others.has(name)) : [];
  };
}

/** Which of several arms has the highest result. Being highest is no claim to be better than the second. */
import { mean, round } from '../statistics/summary.js';
import type { AnalysisSet } from './analysis-set.js';
import { doubtsAbout, isDoubted, underDoubts } from './doubts.js';
import { knownValues, resultReader, type ArmOutcomes, type MetricReader } from './outcomes.js';
import type { Leader } from './types.js';

function highest(arms: ReadonlyMap<string, ArmOutcomes>, read: MetricReader) {
  const all = [...arms.values()];
  const meanOn = (task: string) => (outcomes: ArmOutcomes) =>
    mean(knownValues(outcomes.get(task) ?? [], read));
  // The mean of no values is NaN.
  const tasks = [...(all[0]?.keys() ?? [])]
    .map((task) => all.map(meanOn(task)))
    .filter((means) => !means.includes(NaN));
  const rates = all.map((_, index) => round(mean(tasks.map((means) => means[index] ?? 0))));
  const top = Math.max(...rates);
  return { arms: [...arms.keys()].filter((_, index) => rates[index] === top), tasks: tasks.length };
}

/** An arm must not lead by running only easy tasks, or by hanging on the hard ones. */
export function leaderOf(set: AnalysisSet): Leader | null {
  if (set.arms.length < 3) return null;
  const arms = new Map(set.arms.map((arm) => [arm, set.outcomesByArm()(arm)]));
  const read = resultReader(set.basis);
  const doubts = [...doubtsAbout(set.outcomes.filter(isDoubted), read)];
  const leader = highest(arms, underDoubts(read, doubts));
  if (leader.tasks === 0) return null;
  return { ...leader, doubts: doubts.map(({ kind }) => kind) };
}

/** The report's cautions about single comparisons. */
import { compareText, countOf, fastFlatMap, groupBy, unique } from '../base/collections.js';
import { formatInteger, formatList, formatPoints, formatPValue, plural } from '../base/format.js';
import { tasksNeeded } from '../statistics/paired.js';
import { agentVersionOf, describeVersions, runsOfMixedAgents } from '../sweep/agent-versions.js';
import { canBeSameModel } from '../sweep/model-names.js';
import { modelsOf } from '../sweep/models.js';
import { cellName, taintName, type Run } from '../sweep/sweep.js';
import type { AnalysisSet } from './analysis-set.js';
import { describeDoubts } from './doubts.js';
import type { ReportedComparison } from './gates.js';
import { isEarlyLook } from './looks.js';
import { listOutcomes, type ArmOutcomes, type CellOutcome } from './outcomes.js';
import {
  conclusionOfAnalysis,
  levelOf,
  outcomesIn,
  type TestedComparison,
} from './significance.js';
import type { Comparison, Conclusion, Note, UnscoredMode } from './types.js';

const MAX_NAMED_CELLS = 10;

/** A caution about one comparison. Its message does not name the arms. */
type Caution = Note;

/** The comparison under the other choice of --unscored. */
export interface Alternative {
  unscored: UnscoredMode;
  conclusion: Conclusion | undefined;
}

function* pairingCautions({ chosen: { pairs }, armPair }: TestedComparison): Generator<Caution> {
  const { baselineOutcomes, armOutcomes, anytime } = armPair;
  const [[armTask], [baselineTask]] = [armOutcomes.keys(), baselineOutcomes.keys()];
  const shared = countOf(armOutcomes.keys(), (task) => baselineOutcomes.has(task));
  if (armTask && baselineTask && shared === 0) {
    yield {
      code: 'unpaired',
      message: `they share no task name (one has "${armTask}", the other "${baselineTask}").`,
    };
  }
  if (pairs.length === 0) return;

  const unpaired = baselineOutcomes.size + armOutcomes.size - 2 * shared;
  if (unpaired > 0) {
    yield {
      code: 'unpaired',
      message: `the comparison leaves out ${plural(unpaired, 'task')} that only one of them ran.`,
    };
  }
  const unscoredSettled = (anytime?.settled ?? 0) - pairs.length;
  if (unscoredSettled > 0) {
    yield {
      code: 'settled-unscored',
      message: `one arm or both have no verdict on ${plural(unscoredSettled, 'settled task')}, which the figures leave out.`,
    };
  }
  if (!anytime && pairs.some(({ arm, baseline }) => arm.length !== baseline.length)) {
    yield {
      code: 'uneven-seeds',
      message:
        'on some tasks one arm has more scored seeds. Every seed is used, and every task weighs the same.',
    };
  }
}

/** The completed runs of an arm that a runner of ours made, here or in an imported ledger. */
function ownRunsOf(outcomes: ArmOutcomes): Run[] {
  return fastFlatMap(listOutcomes(outcomes), ({ rounds }) => rounds).filter(
    ({ start, end }) => start.runner && end?.status === 'completed',
  );
}

/** What may differ between two days, though the sweep file asked for the same agent and model. */
const AGENT_FACTS = [
  {
    name: "the agent's version",
    read: (run: Run) => agentVersionOf(run) ?? [],
    isSame: (a: string, b: string) => a === b,
  },
  { name: 'the model that answered', read: modelsOf, isSame: canBeSameModel },
];

/** Only an import can join two arms that no runner's checks have seen together. */
function* separateLedgerCautions({ armPair }: TestedComparison): Generator<Caution> {
  if (outcomesIn(armPair, ({ isImported }) => isImported).length === 0) return;
  const [arm, baseline] = [ownRunsOf(armPair.armOutcomes), ownRunsOf(armPair.baselineOutcomes)];
  const shares = (read: (start: Run['start']) => unknown) => {
    const values = new Set(baseline.map(({ start }) => read(start)));
    return arm.some(({ start }) => values.has(read(start)));
  };
  if (arm.length === 0 || baseline.length === 0 || shares(({ runner }) => runner)) return;
  yield {
    code: 'not-interleaved',
    message:
      'they were run separately, not interleaved, so any change at the provider between those times counts as a difference between them.',
  };
  if (!shares(({ agent }) => `${agent?.kind} ${agent?.model ?? ''}`)) return;
  for (const { name, read, isSame } of AGENT_FACTS) {
    const [own, other] = [unique(arm.flatMap(read)), unique(baseline.flatMap(read))];
    if (own.length === 0 || other.length === 0) continue;
    if (own.some((a) => other.some((b) => isSame(a, b)))) continue;
    yield {
      code: 'agent-changed',
      message: `${name} differs too (${formatList(own, 3)} against ${formatList(other, 3)}).`,
    };
  }
}

/** claude names the models that answer, so their absence most likely means that nobody read them. */
function lacksAnsweringModels({ rounds, end }: CellOutcome): boolean {
  if (end.models || !end.model || end.status !== 'completed') return false;
  const [run] = rounds;
  const isClaude = Boolean(run?.start.runner) && run?.start.agent?.stream === 'claude';
  const isRemeasured = [...(run?.remeasured?.values() ?? [])].some(
    (each) => each.end.measures ?? !each.end.taintsChecked,
  );
  return isClaude && !isRemeasured;
}

function hasUncheckedReads({ rounds }: CellOutcome): boolean {
  return rounds.some(
    ({ start, end, givenVerdict }) =>
      end?.outside?.reads.length &&
      start.runner &&
      !end.taintsChecked &&
      !end.taints &&
      !givenVerdict,
  );
}

function* conclusionCautions(
  { chosen, armPair }: TestedComparison,
  { conclusion, tasks, wins, losses, doubts: [doubt], withoutAmendments }: Comparison,
  alternative: Alternative,
  family: number,
): Generator<Caution> {
  const isUndone = doubt !== undefined && conclusionOfAnalysis(chosen) !== conclusion;
  if (isUndone) {
    const { kinds, difference, pAdjusted } = doubt;
    const result =
      difference === null
        ? 'no task is left'
        : `${formatPoints(difference)} points, adjusted p = ${formatPValue(pAdjusted ?? 1)}`;
    yield {
      code: kinds.at(-1) ?? '',
      message: `the difference does not hold ${describeDoubts(kinds)} (${result}).`,
    };
  }
  if (alternative.conclusion && alternative.conclusion !== conclusion) {
    yield {
      code: 'denominator',
      message: `with --unscored ${alternative.unscored} the conclusion would be "${alternative.conclusion}", not "${conclusion}".`,
    };
  }
  if (withoutAmendments && withoutAmendments.conclusion !== conclusion) {
    yield {
      code: 'amended',
      message: `the conclusion depends on the amendments. Without them it would be "${withoutAmendments.conclusion}", not "${conclusion}".`,
    };
  }
  const decisive = conclusion === 'inconclusive' ? [] : outcomesIn(armPair);
  if (decisive.some(lacksAnsweringModels)) {
    yield {
      code: 'models-unknown',
      message:
        'the runs do not record which models answered. If an earlier version stored them, `replay rescore --remeasure` reads the models from their output.',
    };
  }
  if (decisive.some(hasUncheckedReads)) {
    yield {
      code: 'taints-unchecked',
      message:
        'some runs read outside their workspace, and the version that stored them did not check whether they read hidden files or a solution. `replay rescore LEDGER SWEEP-FILE` checks them, and launches no agent.',
    };
  }
  const needed = tasksNeeded(levelOf(armPair) / family);
  if (
    conclusion === 'inconclusive' &&
    !doubt?.changesPicture &&
    !isEarlyLook(armPair) &&
    tasks > 0 &&
    wins + losses < needed
  ) {
    const differing =
      tasks < needed
        ? `only ${plural(tasks, 'task is', 'tasks are')} scored`
        : `${formatInteger(wins + losses)} of ${formatInteger(tasks)}`;
    yield {
      code: 'too-few-tasks',
      message: `too few tasks differ for any result to be significant (${differing}; it takes at least ${needed}).`,
    };
  }
}

/** A caution that holds for several comparisons is given once, and names them all. */
export function comparisonNotes(
  comparisons: readonly (ReportedComparison & { alternative: Alternative })[],
  family: number,
): Note[] {
  const cautions = comparisons.flatMap(({ tested, figures, alternative }) =>
    [
      ...pairingCautions(tested),
      ...separateLedgerCautions(tested),
      ...conclusionCautions(tested, figures, alternative, family),
    ].map((caution) => ({ ...caution, arm: figures.arm, baseline: figures.baseline })),
  );
  return [...groupBy(cautions, ({ message }) => message)].map(([message, same]) => {
    const subjects = [...groupBy(same, ({ baseline }) => baseline)].map(
      ([baseline, each]) => `${formatList(each.map(({ arm }) => arm))} against ${baseline}`,
    );
    return { code: same[0]?.code ?? '', message: `${subjects.join('; ')}: ${message}` };
  });
}

export function* otherModelNotes(outcomes: readonly CellOutcome[]): Generator<Note> {
  const answered = outcomes.filter(({ otherModels }) => otherModels.length > 0);
  for (const [arm, cells] of groupBy(answered, (each) => each.arm)) {
    const models = unique(cells.flatMap(({ otherModels }) => otherModels)).sort(compareText);
    const all = countOf(outcomes, (each) => each.arm === arm);
    yield {
      code: 'model-changed',
      message: `In ${formatInteger(cells.length)} of ${plural(all, 'cell')} of ${arm}, ${formatList(models)} answered in place of the arm's own model.`,
    };
  }
}

export function* versionNotes({ sweep, outcomes, agentChanges }: AnalysisSet): Generator<Note> {
  const { settings } = agentChanges;
  if (agentChanges.versions.size + settings.size === 0) return;
  const counted = new Set(fastFlatMap(outcomes, ({ rounds }) => rounds));
  const versions = new Map([...agentChanges.versions].filter(([run]) => counted.has(run)));
  for (const runs of runsOfMixedAgents(sweep, versions)) {
    yield {
      code: 'version-changed',
      message: `The agent's version differs between runs: ${describeVersions(runs, versions)}.`,
    };
  }
  const mixedRuns = [...settings.keys()].filter((run) => counted.has(run));
  if (mixedRuns.length === 0) return;
  yield {
    code: 'settings-changed',
    message: `The settings copied into a throwaway home differ between an arm's runs, which counts as another version of the agent: ${describeVersions(mixedRuns, settings)}.`,
  };
}

export function* taintNotes(outcomes: readonly CellOutcome[]): Generator<Note> {
  const tainted = outcomes.filter(({ doubts }) => doubts.length > 0 && doubts.includes('taints'));
  for (const [arm, cells] of groupBy(tainted, (each) => each.arm)) {
    const touched = unique(cells.flatMap(({ end }) => end.taints?.map(taintName) ?? []));
    const names = cells.map(cellName).sort(compareText);
    const all = countOf(outcomes, (each) => each.arm === arm);
    yield {
      code: 'tainted',
      message:
        `${arm} is tainted in ${formatInteger(cells.length)} of ${plural(all, 'cell')}, where its tool calls touched ${formatList(touched.sort(compareText))}: ${formatList(names, MAX_NAMED_CELLS)}. ` +
        '`replay show` has the calls, `replay amend` gives such a run a verdict, and `sandbox: true` keeps those files out of reach.',
    };
  }
}

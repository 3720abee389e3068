/**
 * Imports a tangle rollout ledger. Only a top-level solo agent or supervisor fills a cell. The
 * lines below it add to that run's cost, and every other line is spend that belongs to no run.
 */
import { badInput } from '../../../ledgers/errors.js';
import { countOf, getOrSet, groupBy, unique } from '../../../projections/base/collections.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { cellKey } from '../../../projections/sweep/sweep.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import type { ImportedData, ImportedRun, Importer } from '../base/importer.js';
import { withTranscript } from '../base/transcript.js';
import { markScoreOnly } from '../base/scores.js';
import { anyLeadingLineFits, parseLines, type ParsedLine } from '../base/lines.js';
import { withRetries } from './retries.js';
import {
  idOf,
  isOwnExport,
  ROLLOUT_SCHEMA,
  rolloutLineSchema,
  turnsOf,
  type Rollout,
} from './rollout-line.js';
import { receiptOf, rolloutResult } from './rollout-run.js';

type RolloutEntry = ParsedLine<Rollout>;

const BASELINE = 'baseline';
const entryId = ({ value }: RolloutEntry) => idOf(value, value.rollout_id);

function fillsCell({ value: { role, parent_rollout_id, sweep_ledger } }: RolloutEntry): boolean {
  const isWithdrawn = sweep_ledger?.arm_index === null;
  return (role === 'agent' || role === 'supervisor') && !parent_rollout_id && !isWithdrawn;
}

/**
 * Returns a function that finds a line's root: its highest ancestor in the file, or the line
 * itself.
 */
function rootFinder(file: InputFile, lines: readonly RolloutEntry[]) {
  const byId = new Map(lines.map((each) => [entryId(each), each]));
  const byBareId = new Map(lines.map((each) => [each.value.rollout_id, each]));
  return (entry: RolloutEntry): RolloutEntry => {
    const seen = new Set<RolloutEntry>();
    for (let top = entry; !seen.has(top);) {
      seen.add(top);
      const id = top.value.parent_rollout_id ?? '';
      const parent = byId.get(idOf(top.value, id)) ?? byBareId.get(id);
      if (!parent) return top;
      top = parent;
    }
    throw problemAt(file, entry.line, 'its parents form a circle', 'Correct parent_rollout_id.');
  };
}

function baseArmName({ candidate_id, generation, candidate_index, policy, role }: Rollout): string {
  if (candidate_id) return candidate_id;
  if (generation === -1) return BASELINE;
  if (typeof generation === 'number') return `gen${generation}-cand${candidate_index ?? 0}`;
  return [policy.harness, policy.model].filter(Boolean).join('/') || role;
}

/**
 * Returns a function that names a rollout's arm. The first rollout to use a name keeps it without a
 * suffix, so that names stay the same as the file grows.
 */
function armNamer() {
  const firstByName = new Map<string, Rollout>();
  return (rollout: Rollout): string => {
    const name = baseArmName(rollout);
    const first = getOrSet(firstByName, name, () => rollout);
    const [commit, firstCommit] = [rollout.policy.profile_commit, first.policy.profile_commit];
    const role = rollout.role === first.role ? '' : `/${rollout.role}`;
    return `${name}${role}${commit && commit !== firstCommit ? `@${commit.slice(0, 10)}` : ''}`;
  };
}

function runOf(
  entry: RolloutEntry,
  arm: string,
  result: ReturnType<typeof rolloutResult>,
  descendants: RolloutEntry[],
) {
  const { task, policy } = entry.value;
  const { harness: kind, harness_version: version, model, provider } = policy;
  const turns = turnsOf(entry.value);
  const [first] = turns;
  const prompt = first?.role === 'user' && !first.subagent ? turns.shift()?.text : undefined;
  const agent = { kind, version, model, provider };
  const parts = descendants.map((part) => {
    const { role } = part.value;
    const phase = role === 'judge' ? 'grade' : role === 'analyst' ? role : undefined;
    return { ...receiptOf(part.value), phase, charge: entryId(part) };
  });
  const subagents = descendants.filter(
    ({ value }) => value.role !== 'judge' && value.role !== 'analyst',
  );
  return withTranscript(
    {
      ...result,
      start: { task: task.instance_id, arm, seed: task.rep, prompt, agent },
      id: entryId(entry),
      exportOf: entry.value.rollout_id,
      line: entry.line,
      parts,
    },
    [...turns, ...subagents.flatMap(({ value }) => turnsOf(value, true))],
  );
}

/**
 * Lines that replay wrote number a cell's attempts, so each attempt after the first is marked as a
 * retry of the one before.
 */
function inOrderOfAttempt(pairs: [RolloutEntry, ImportedRun][]): ImportedRun[] {
  const attemptOf = ([{ value }]: [RolloutEntry, ImportedRun]) =>
    Number(value.outcome.metrics.attempt);
  const cells = groupBy(pairs, ([{ value }, { start }]) =>
    isOwnExport(value) ? idOf(value, cellKey(start)) : value,
  );
  return [...cells.values()].flatMap((attempts) =>
    attempts
      .sort((a, b) => attemptOf(a) - attemptOf(b))
      .map(([, run], index) =>
        index > 0 ? { ...run, retries: attempts[index - 1]?.[1].id } : run,
      ),
  );
}

/** Lines are in the order in which runs ended, so the arms are sorted to put the baseline first. */
function planOf(pairs: [RolloutEntry, ImportedRun][]): ImportedData['plan'] {
  const rank = ({ value }: RolloutEntry) =>
    value.sweep_ledger?.arm_index ?? (value.generation === -1 ? -1 : pairs.length);
  const ranked = pairs.toSorted(([a], [b]) => rank(a) - rank(b));
  const arms = unique(ranked.map(([, { start }]) => start.arm));
  const last = pairs.at(-1)?.[0].value;
  if (!last) return undefined;
  const { baseline, comparisons } = last.sweep_ledger ?? {};
  const comparedArms = [baseline ?? [], comparisons ?? []].flat(2);
  return {
    ...{ name: last.experiment_id, baseline, comparisons, tasks: [], seeds: 1 },
    arms: unique([...arms, ...comparedArms]).map((name) => ({ name })),
  };
}

function factsOf({ value }: RolloutEntry) {
  const { run_id, rollout_id, parent_rollout_id, role, task, policy, outcome } = value;
  return { run_id, rollout_id, parent_rollout_id, role, task, policy, outcome };
}

export const tangleRollout: Importer = {
  kind: 'tangle-rollout',
  acceptedOptions: ['scoreMax', 'passAt'],
  detect: (file) => anyLeadingLineFits(file, ({ schema }) => schema === ROLLOUT_SCHEMA),

  read(file, options) {
    const warnings: string[] = [];
    // `replay tail` prints a line again when it changes.
    const latest = new Map(
      parseLines(file, rolloutLineSchema, warnings).map((each) => [entryId(each), each]),
    );
    const lines = [...latest.values()];
    const [cells, others] = [lines.filter(fillsCell), lines.filter((each) => !fillsCell(each))];
    const rootOf = rootFinder(file, lines);
    const descendantsByRoot = groupBy(others, rootOf);
    const unattached = others.filter((each) => !fillsCell(rootOf(each)));

    const armOf = armNamer();
    const arms = unique(cells.map(({ value }) => armOf(value)));
    if (options.arm !== undefined && arms.length > 1) {
      const problem = `--arm names one arm, but ${file.name} has ${formatList(arms)}`;
      throw badInput(problem, 'Use --rename-arm OLD=NEW.');
    }
    const pairs = cells.map((entry): [RolloutEntry, ImportedRun] => {
      const arm = options.arm ?? armOf(entry.value);
      return [
        entry,
        runOf(entry, arm, rolloutResult(file, entry, options), descendantsByRoot.get(entry) ?? []),
      ];
    });

    const orphanCount = countOf(unattached, (each) =>
      Boolean(rootOf(each).value.parent_rollout_id),
    );
    if (orphanCount > 0) {
      warnings.push(
        `the parent of ${plural(orphanCount, 'line')} is not in the file, so that spend belongs to no arm`,
      );
    }
    const ignoredRewards = countOf(
      pairs,
      ([{ value }, run]) => value.outcome.reward !== null && !run.verdict,
    );
    if (ignoredRewards > 0) {
      warnings.push(
        `${plural(ignoredRewards, 'run')} with a reward did not complete, and stayed unscored`,
      );
    }
    const rewarded = pairs.flatMap(([{ value }, run]) => (isOwnExport(value) ? [] : run));
    warnings.push(...markScoreOnly(rewarded, options));
    const roles = [...groupBy(lines, ({ value }) => value.role)];
    return {
      runs: withRetries(inOrderOfAttempt(pairs)),
      charges: unattached.map((each) => ({
        id: entryId(each),
        reserved: null,
        receipt: { ...receiptOf(each.value), phase: each.value.role },
      })),
      kept: lines.filter(({ value }) => !isOwnExport(value)).map(factsOf),
      plan: options.arm === undefined ? planOf(pairs) : undefined,
      reading: `lines of ${formatList(roles.map(([role, each]) => plural(each.length, role)))}`,
      warnings,
    };
  },
};

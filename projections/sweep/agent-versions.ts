/** Which version of its agent made each result, and where a comparison mixes versions. */
import { compareText, fastFlatMap, getOrSet, groupBy, unique } from '../base/collections.js';
import { formatList, plural } from '../base/format.js';
import type { Run, Sweep } from './sweep.js';

function namedVersionOf({ start, end }: Run): string | null | undefined {
  return end?.version ?? start.agent?.version;
}

/** The version that the agent names, or else the digests of its programs. */
export function agentVersionOf(run: Run): string | undefined {
  return namedVersionOf(run) ?? run.start.agent?.programs ?? undefined;
}

/** Arms that start one command share an agent. */
function agentOf({ earlier }: Sweep, arm: string): string {
  const identity = earlier.armIdentities.get(arm);
  return identity
    ? JSON.stringify([identity.agent, identity.argv, identity.wrap, identity['env.PATH']])
    : arm;
}

/**
 * The version of each result, or of none unless some agent has several. `results` has no imported
 * runs, since their arms are as their source drew them. A run that ended before it named the version
 * that its programs name is left out too.
 */
export function mixedVersionsOf(sweep: Sweep, results: readonly Run[]): Map<Run, string> {
  const programsOf = ({ start }: Run) => start.agent?.programs;
  const namingPrograms = new Set(results.filter(namedVersionOf).map(programsOf));
  const versionOf = (run: Run) =>
    namingPrograms.has(programsOf(run)) ? namedVersionOf(run) : agentVersionOf(run);

  const [agents, firstVersions] = [new Map<string, string>(), new Map<string, string>()];
  const isMixed = results.some((run) => {
    const [version, { arm }] = [versionOf(run), run.start];
    if (!version) return false;
    const agent = getOrSet(agents, arm, () => agentOf(sweep, arm));
    return getOrSet(firstVersions, agent, () => version) !== version;
  });
  const versions = new Map<Run, string>();
  for (const run of isMixed ? results : []) {
    const version = versionOf(run);
    if (version) versions.set(run, version);
  }
  return versions;
}

/** The runs of each agent that has several versions. */
export function runsOfMixedAgents(sweep: Sweep, versions: Map<Run, string>): Run[][] {
  const byArm = groupBy(versions.keys(), ({ start }) => start.arm);
  const byAgent = groupBy(byArm, ([arm]) => agentOf(sweep, arm));
  return [...byAgent.values()]
    .map((arms) => fastFlatMap(arms, ([, runs]) => runs))
    .filter((runs) => new Set(runs.map((run) => versions.get(run))).size > 1);
}

/**
 * The version that counts as the usual one, for each arm whose agent has several. It is the most
 * frequent in the whole sweep. Two arms keep versions of their own only if some machine ran both
 * and they have no version in common, since the difference may then be what the sweep compares.
 */
export function usualVersionsOf(sweep: Sweep, versions: Map<Run, string>): Map<string, string> {
  const ranked = [...groupBy(versions.values(), (version) => version)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([version]) => version);
  const overlap = <Item>(a: Item[], b: Item[]) => a.some((each) => b.includes(each));
  const usual = new Map<string, string>();
  for (const agentRuns of runsOfMixedAgents(sweep, versions)) {
    const arms = [...groupBy(agentRuns, ({ start }) => start.arm)].map(([name, runs]) => ({
      name,
      versions: unique(runs.map((run) => versions.get(run))),
      workers: unique(runs.map(({ start }) => start.worker)),
    }));
    for (const arm of arms) {
      const candidates = arms
        .filter(
          (each) => overlap(arm.versions, each.versions) || !overlap(arm.workers, each.workers),
        )
        .flatMap((each) => each.versions);
      usual.set(arm.name, ranked.find((each) => candidates.includes(each)) ?? '');
    }
  }
  return usual;
}

/** Such as "2.1.0 (5 runs of a and b, on w1 and w2) and 2.2.0 (1 run of b, on w3)". */
export function describeVersions(runs: readonly Run[], versions: Map<Run, string>): string {
  const list = (names: string[]) => formatList(unique(names).sort(compareText), 3);
  return formatList(
    [...groupBy(runs, (run) => versions.get(run))].map(([version = '', same]) => {
      const workers = same.flatMap(({ start }) => start.worker ?? []);
      const where = workers.length > 0 ? `, on ${list(workers)}` : '';
      const arms = list(same.map(({ start }) => start.arm));
      return `${version} (${plural(same.length, 'run')} of ${arms}${where})`;
    }),
  );
}

/** Which version of its agent made a run, and whether that is the arm's usual one. */
import { compareText, groupBy, unique } from '../base/collections.js';
import { formatList, plural } from '../base/format.js';
import { isFinal, type Run, type Sweep } from './sweep.js';

/** Null if it is not known. Imported runs are left out: their arms are as their source drew them. */
export function agentVersionOf({ start: { agent, runner }, end }: Pick<Run, 'start' | 'end'>): string | null {
  const parts = runner ? [end?.version ?? agent?.version, agent?.programs] : [];
  return parts.filter(Boolean).join(' ') || null;
}

/**
 * The version that counts as the usual one, for each arm that has results from several. It is the
 * most frequent in the whole sweep, so that arms with the same agent keep the same version.
 */
export function usualVersionsOf(sweep: Sweep): Map<string, string | null> {
  const runs = [...sweep.runs.values()].filter(
    (run) => run.cell && isFinal(run.end?.status) && agentVersionOf(run) !== null,
  );
  const ranked = [...groupBy(runs, agentVersionOf)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([version]) => version);
  const usual = new Map<string, string | null>();
  for (const [arm, armRuns] of groupBy(runs, ({ start }) => start.arm)) {
    const versions = unique(armRuns.map(agentVersionOf));
    if (versions.length > 1) usual.set(arm, ranked.find((each) => versions.includes(each)) ?? null);
  }
  return usual;
}

/** Such as "2.1.0 (5 runs, on w1 and w2) and 2.2.0 (1 run, on w3)". */
export function describeVersions(runs: readonly Run[]): string {
  const known = runs.filter((run) => agentVersionOf(run) !== null);
  return formatList(
    [...groupBy(known, agentVersionOf)].map(([version, same]) => {
      const workers = unique(same.flatMap(({ start }) => start.worker ?? [])).sort(compareText);
      const where = workers.length > 0 ? `, on ${formatList(workers, 3)}` : '';
      return `${version ?? ''} (${plural(same.length, 'run')}${where})`;
    }),
  );
}

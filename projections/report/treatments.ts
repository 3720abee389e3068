/** Whether each arm took its treatment: in how many runs it used each skill and MCP server. */
import { compareText, countOf, fastFlatMap, groupBy } from '../base/collections.js';
import { formatInteger, formatList, plural } from '../base/format.js';
import { isFinal } from '../sweep/sweep.js';
import type { CellOutcome } from './outcomes.js';
import type { ArmReport, Note, TreatmentUse } from './types.js';

export const NEVER_USED = 'never-used';
const MAX_NAMED = 5;

type Named = Pick<TreatmentUse, 'kind' | 'name'>;

const keyOf = ({ kind, name }: Named) => `${kind} ${name}`;
const usesOf = ({ rounds }: CellOutcome) => fastFlatMap(rounds, ({ end }) => end?.uses ?? []);

export function kindName(kind: string): string {
  return kind === 'mcp' ? 'MCP server' : kind;
}

/**
 * The keys of the skills that come with the tasks, and that every arm therefore has. They are no
 * treatment, unless an arm takes them away.
 */
export function sharedSkillsOf(outcomes: readonly CellOutcome[]): Set<string> {
  const shared = new Set<string>();
  if (!outcomes.some(({ end }) => end.uses)) return shared;
  const ended = outcomes.filter(({ end }) => isFinal(end.status));
  const differing = new Set<string>();
  for (const cells of groupBy(ended, ({ task }) => task).values()) {
    const ofTask = fastFlatMap(cells, ({ end }) => end.uses ?? []).filter((use) => use.ofTask);
    for (const [key, { length }] of groupBy(ofTask, keyOf)) {
      (length < cells.length ? differing : shared).add(key);
    }
  }
  for (const key of differing) shared.delete(key);
  return shared;
}

/**
 * A cell counts as one run, with its correction rounds. A crash does not count, since the agent may
 * not have got that far.
 */
export function treatmentUses(
  outcomes: readonly CellOutcome[],
  sharedSkills: ReadonlySet<string>,
): TreatmentUse[] {
  if (!outcomes.some(({ rounds }) => rounds.some(({ end }) => end?.uses))) return [];
  const ended = outcomes.filter(({ end }) => isFinal(end.status));
  const records = fastFlatMap(ended, (outcome) =>
    usesOf(outcome).map((entry) => ({ entry, outcome })),
  ).filter(({ entry }) => !entry.ofTask || !sharedSkills.has(keyOf(entry)));
  return [...groupBy(records, ({ entry }) => keyOf(entry)).values()]
    .flatMap((same): TreatmentUse | [] => {
      const first = same[0]?.entry;
      if (!first) return [];
      const byCell = [...groupBy(same, ({ outcome }) => outcome).values()].map((rounds) =>
        ['used', 'unknown', 'failed', 'unused'].find((use) =>
          rounds.some(({ entry }) => entry.use === use),
        ),
      );
      const count = (use: string) => countOf(byCell, (each) => each === use);
      const runs = count('used') + count('failed') + count('unused');
      // What the arm brings was there in every run, also in those of a version that recorded no use.
      const unknownIn = (first.ofTask ? byCell.length : ended.length) - runs;
      return {
        kind: first.kind,
        name: first.name,
        usedIn: runs > 0 ? count('used') : null,
        runs,
        failedIn: count('failed'),
        unknownIn,
      };
    })
    .sort((a, b) => compareText(b.kind, a.kind) || compareText(a.name, b.name));
}

export function* neverUsedNotes(arms: readonly ArmReport[]): Generator<Note> {
  for (const { arm, treatments } of arms) {
    const unused = treatments.filter(({ usedIn }) => usedIn === 0);
    if (unused.length === 0) continue;
    const names = [...groupBy(unused, ({ kind }) => kind)].map(
      ([kind, same]) =>
        `the ${kindName(kind)}${same.length > 1 ? 's' : ''} ${formatList(
          same.map(({ name }) => name),
          MAX_NAMED,
        )}`,
    );
    const most = (field: 'runs' | 'failedIn' | 'unknownIn') =>
      Math.max(...unused.map((each) => each[field]));
    const figures = [
      `0 of ${plural(most('runs'), 'run')}`,
      ...(most('failedIn') > 0 ? [`loading failed in ${formatInteger(most('failedIn'))}`] : []),
      ...(most('unknownIn') > 0 ? [`unknown in ${formatInteger(most('unknownIn'))} more`] : []),
    ];
    const scope = most('unknownIn') > 0 ? 'As far as its output shows, arm' : 'Arm';
    yield {
      code: NEVER_USED,
      message: `${scope} ${arm} never used ${names.join(' or ')} (${figures.join('; ')}), so its result does not show what using ${unused.length > 1 ? 'them' : 'it'} does.`,
    };
  }
}

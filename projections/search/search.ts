/**
 * A search of a sweep's runs. The caller supplies each run's texts, so the command, the server and
 * the HTML file all choose runs, match and count in the same way.
 */
import { countOf, groupBy, unique } from '../base/collections.js';
import { AnalysisSet } from '../report/analysis-set.js';
import type { CellOutcome } from '../report/outcomes.js';
import type { OutcomeName, UnscoredMode } from '../report/types.js';
import { PREFLIGHT } from '../sweep/health.js';
import { requireArm, taskFilter } from '../sweep/selection.js';
import { verdictOf, type Run, type Sweep } from '../sweep/sweep.js';
import { matchesIn, type LineMatch } from './matches.js';
import { placesOf, regexOf, type Place, type SearchQuery } from './query.js';
import { armShare, type ArmShare, type Finding } from './shares.js';
import type { RunText } from './texts.js';

export interface Hit extends LineMatch {
  run: string;
  task: string;
  arm: string;
  seed: number;
  /** The run's own verdict. Null if it has none. */
  pass: boolean | null;
  /** Whether the report counts the run, and so whether the shares do. */
  counts: boolean;
  in: Place;
  part: string | null;
}

export interface SearchSummary {
  pattern: string;
  in: Place[];
  scoring: string;
  outcome: OutcomeName;
  unscored: UnscoredMode;
  /** The tasks of `arms`. After `certify`, the default is the holdout tasks, as in the report. */
  where: string[];
  failed: boolean;
  /** Of all the selected runs, whether or not the report counts them. */
  runs: Record<Finding, number>;
  /** How many of the matching runs the report does not count. */
  matchingUncounted: number;
  /** The pattern was chosen with the results in view, so `arms` is no test of anything. */
  exploratory: true;
  arms: ArmShare[];
}

function requireArms(sweep: Sweep, names: readonly string[]): void {
  const known = new Set([...sweep.arms, ...[...sweep.runs.values()].map(({ start }) => start.arm)]);
  for (const name of names) requireArm(known, name);
}

export class Search {
  readonly places: Place[];
  /** The runs to search, in the order in which they started. Retried and excluded ones too, but no preflight. */
  readonly runs: Run[];
  readonly sweep: Sweep;
  readonly scoring: string;
  private readonly regex: RegExp;
  private readonly set: AnalysisSet;
  /** The cell that each counted run belongs to. A cell has several if it had correction rounds. */
  private readonly outcomeOf = new Map<Run, CellOutcome>();
  private readonly findings = new Map<Run, Finding>();

  constructor(
    recordedSweep: Sweep,
    private readonly query: SearchQuery,
  ) {
    [this.regex, this.places] = [regexOf(query), placesOf(query)];
    this.set = new AnalysisSet(recordedSweep, query);
    [this.sweep, this.scoring] = [this.set.sweep, this.set.scoring];
    requireArms(this.sweep, query.arm ?? []);
    for (const outcome of this.set.outcomes) {
      for (const run of outcome.rounds) this.outcomeOf.set(run, outcome);
    }
    const hasTask = taskFilter(this.sweep, query);
    this.runs = [...this.sweep.runs.values()].filter(
      (run) =>
        run.start.phase !== PREFLIGHT &&
        hasTask(run.start.task) &&
        this.hasArm(run.start.arm) &&
        (!query.failed || this.failed(run)),
    );
  }

  /** Searches one of `runs`. Reading its texts stops when no more hits are wanted. */
  async *hitsIn(run: Run, texts: AsyncIterable<RunText> | Iterable<RunText>): AsyncGenerator<Hit> {
    const { maxCount = Infinity, context } = this.query;
    const { task, arm, seed } = run.start;
    const pass = verdictOf(run, this.scoring)?.pass ?? null;
    const counts = this.outcomeOf.has(run);
    let hits = 0;
    for await (const { place, part, text, isIncomplete } of texts) {
      if (!this.places.includes(place)) continue;
      if (isIncomplete && hits === 0) this.findings.set(run, 'incomplete');
      else if (!this.findings.has(run)) this.findings.set(run, 'notMatching');
      for (const match of matchesIn(text, this.regex, context)) {
        this.findings.set(run, 'matching');
        if (maxCount > 0) {
          yield { run: run.id, task, arm, seed, pass, counts, in: place, part, ...match };
        }
        if (++hits >= maxCount) return;
      }
    }
  }

  /** Call this once every run has been searched. */
  summary(): SearchSummary {
    const { query, set, runs } = this;
    const findingOf = (run: Run) => this.findings.get(run) ?? 'withoutText';
    const count = (finding: Finding) => countOf(runs, (run) => findingOf(run) === finding);
    const outcomes = unique(runs.flatMap((run) => this.outcomeOf.get(run) ?? []));
    const byArm = groupBy(outcomes, ({ arm }) => arm);
    return {
      pattern: query.pattern,
      in: this.places,
      scoring: this.scoring,
      ...set.basis,
      where: [...set.where],
      failed: query.failed ?? false,
      runs: {
        matching: count('matching'),
        notMatching: count('notMatching'),
        incomplete: count('incomplete'),
        withoutText: count('withoutText'),
      },
      matchingUncounted: countOf(
        runs,
        (run) => findingOf(run) === 'matching' && !this.outcomeOf.has(run),
      ),
      exploratory: true,
      arms: set.arms
        .filter((arm) => this.hasArm(arm))
        .map((arm) => armShare(arm, byArm.get(arm) ?? [], findingOf, set.basis)),
    };
  }

  private hasArm(name: string): boolean {
    return !this.query.arm?.length || this.query.arm.includes(name);
  }

  /** A counted run has failed if its cell has, so a round that was later corrected has not. */
  private failed(run: Run): boolean {
    const outcome = this.outcomeOf.get(run);
    const verdict = outcome ? outcome.verdict : verdictOf(run, this.scoring);
    return verdict ? !verdict.pass : run.end !== null && this.set.basis.unscored === 'fail';
  }
}

/** The share of an arm's runs that match a search, and how those runs did. */
import { countOf, groupBy } from '../base/collections.js';
import { knownValues, resultReader, type Basis, type CellOutcome } from '../report/outcomes.js';
import { mean, round } from '../statistics/summary.js';
import type { Run } from '../sweep/sweep.js';

/**
 * What a search found in a run. `incomplete` means no match in what could be read, and `withoutText`
 * that the run has no text in the places that were searched.
 */
export type Finding = 'matching' | 'notMatching' | 'incomplete' | 'withoutText';

export interface Results {
  runs: number;
  /** The runs that have a verdict, or all of them if unscored runs count as failures. */
  scored: number;
  passed: number;
  passRate: number | null;
  /** Null unless the arms are compared by score. */
  meanScore: number | null;
}

/** Counts each cell once, as the report does. */
export interface ArmShare {
  arm: string;
  /** The cells that have text to search. */
  runs: number;
  /** `matching.runs` of `runs`. It is a lower bound if `incomplete` is above 0. */
  share: number | null;
  matching: Results;
  notMatching: Results;
  incomplete: number;
  withoutText: number;
}

function resultsOf(outcomes: readonly CellOutcome[], basis: Basis): Results {
  const passes = knownValues(outcomes, resultReader({ ...basis, outcome: 'pass' }));
  const scores = basis.outcome === 'score' ? knownValues(outcomes, resultReader(basis)) : [];
  const meanOf = (values: number[]) => (values.length > 0 ? round(mean(values)) : null);
  return {
    runs: outcomes.length,
    scored: passes.length,
    passed: countOf(passes, Boolean),
    passRate: meanOf(passes),
    meanScore: meanOf(scores),
  };
}

/** A cell matches if any of its correction rounds does. */
function findingOfRounds(findings: readonly Finding[]): Finding {
  if (findings.includes('matching')) return 'matching';
  if (findings.includes('incomplete')) return 'incomplete';
  return findings.includes('notMatching') ? 'notMatching' : 'withoutText';
}

export function armShare(
  arm: string,
  outcomes: readonly CellOutcome[],
  findingOf: (run: Run) => Finding,
  basis: Basis,
): ArmShare {
  const groups = groupBy(outcomes, ({ rounds }) => findingOfRounds(rounds.map(findingOf)));
  const cells = (finding: Finding) => groups.get(finding) ?? [];
  const runs = outcomes.length - cells('withoutText').length;
  return {
    arm,
    runs,
    share: runs > 0 ? round(cells('matching').length / runs) : null,
    matching: resultsOf(cells('matching'), basis),
    notMatching: resultsOf(cells('notMatching'), basis),
    incomplete: cells('incomplete').length,
    withoutText: cells('withoutText').length,
  };
}

/**
 * A candidate's verdict and its reason, for a reader who does not know the loop's terms. Ledgers,
 * JSON and exports keep the recorded wording.
 */
import type { StaircaseRow } from '../../../projections/evolve/staircase.js';
import type { Problem } from '../../../projections/sweep/loop-state.js';

const VERDICT_WORDS: Partial<Record<string, string>> = {
  'rejected-out-of-space': 'not allowed',
  'rejected-prefilter': 'failed a check',
  'quarantined-inactive': 'no sign of use',
  'rejected-incomplete': 'incomplete',
  'rejected-no-gain': 'no gain',
  'rejected-cost': 'too costly',
};

/** What goes before the recorded reason of a check. The other checks' reasons are plain already. */
const CHECK_WORDS: Partial<Record<string, string>> = {
  checkout: 'its commit could not be checked out',
  setup: 'the setup command did not work with its change',
  verify: 'the verify command did not accept its change',
  arm: 'the agent could not be started with its change',
  smoke: 'its first trial run went wrong',
  'activation-predicate': 'it gave no working way to tell whether its change takes effect',
};

const REPLACEMENTS: [RegExp, string][] = [
  [/^it has not been through the prefilter$/, 'the quick checks before its runs are still to come'],
  [
    /^its activation predicate has not been tried$/,
    'whether its change took effect is still to be checked',
  ],
  [
    /^its activation predicate fired in none of its runs$/,
    'none of its runs shows that its change took effect',
  ],
  [
    /^it also fires without the change, /,
    'the sign that it chose also appears without the change, ',
  ],
  [/^it took too long to try$/, 'looking for the sign that it chose took too long'],
  [/, outside the change space$/, ', which the loop may not change'],
];

function reworded(reason: string): string {
  const text = reason.replace(/\s+/g, ' ');
  return REPLACEMENTS.reduce((words, [from, to]) => words.replace(from, to), text);
}

export function plainVerdict({ verdict }: Pick<StaircaseRow, 'verdict'>): string {
  return VERDICT_WORDS[verdict] ?? verdict;
}

export function plainProblem({ stage, reason }: Problem): string {
  return [CHECK_WORDS[stage], reworded(reason)].filter(Boolean).join(': ');
}

export function plainReason({ verdict, reason }: Pick<StaircaseRow, 'verdict' | 'reason'>): string {
  const [, stage, rest = ''] = /^([a-z-]+): (.*)$/s.exec(reason) ?? [];
  if (verdict === 'rejected-prefilter' && stage) return plainProblem({ stage, reason: rest });
  if (verdict === 'rejected-out-of-space' && reason.startsWith('it changes ')) {
    return `${reworded(reason)}, which the loop may not change`;
  }
  if (verdict === 'rejected-cost' && reason.startsWith('its ')) {
    return `it resolves more tasks, but ${reworded(reason)}`;
  }
  return reworded(reason).replace(
    /^(it resolves \S+ tasks?), and (.+ )(\d\S*)/,
    '$1, and its parent $2resolves $3',
  );
}

/** The comparisons that ab-bench-v2 makes. Each applies only if both of its arms were run. */
const STANDARD_COMPARISONS: [arm: string, baseline: string, label?: string][] = [
  ['package', 'vanilla', 'package lift'],
  ['package-rdp', 'package', 'RDP lift'],
  ['package', 'placebo', 'attribution (content vs length)'],
  ['package-recursive', 'package'],
  ['rules-kernel-dc', 'vanilla'],
  ['rules-balanced', 'vanilla'],
  ['package', 'rules-kernel-dc'],
  // ab-bench-v2 itself defines no comparison for these two arms.
  ['hardened', 'hardened-placebo'],
];

/**
 * The standard comparisons that apply to `arms`. An arm that is in none of them is compared with
 * the baseline.
 */
export function comparisonsAmong(arms: readonly string[], baseline = arms[0] ?? '') {
  const known = STANDARD_COMPARISONS.filter(
    ([arm, other]) => arms.includes(arm) && arms.includes(other),
  );
  const rest = arms.filter(
    (arm) => arm !== baseline && !known.some((pair) => pair[0] === arm || pair[1] === arm),
  );
  return [...known, ...rest.map((arm) => [arm, baseline, undefined] as const)].map(
    ([arm, other, label]) => ({
      arm,
      baseline: other,
      label: label ?? `${arm} against ${other}`,
    }),
  );
}

/** The result of `comparisonsAmong`, as the `baseline` and `comparisons` fields of a plan. */
export function comparisonPlanFields(arms: readonly string[]) {
  const baseline = arms.includes('vanilla') ? 'vanilla' : arms[0];
  const pairs = comparisonsAmong(arms, baseline).map((each): [string, string] => [
    each.arm,
    each.baseline,
  ]);
  // If every comparison is against the baseline, omit the list. The default then also covers arms
  // that a later import adds.
  const allUseBaseline = pairs.every((pair) => pair[1] === baseline);
  return { baseline, comparisons: allUseBaseline ? undefined : pairs };
}

/**
 * Whether a comparison is so close to zero that the rest of the sweep is unlikely to find a winner.
 * Stopping for that reason names no winner, so it costs some power and none of the 5% level.
 */
import { sum } from './summary.js';

/** Once this share of the runs is done, a comparison whose |z| is under the bound is futile. */
export const FUTILITY_BOUNDS = [
  { share: 0.5, z: 0.5 },
  { share: 0.75, z: 1.1 },
];

export function isFutile(differences: readonly number[], shareDone: number): boolean {
  const bound = FUTILITY_BOUNDS.findLast(({ share }) => share <= shareDone);
  if (!bound || differences.length === 0) return false;
  // This is the standard deviation of the sum under the sign-flip test.
  const spread = Math.sqrt(sum(differences.map((each) => each ** 2)));
  return spread === 0 || Math.abs(sum(differences)) < bound.z * spread;
}

/**
 * Pauses all that this process has launched. Each command has a session of its own, which a
 * terminal's Ctrl-Z does not reach.
 */
import { pauseClock } from './clock.js';

/** Each function stops some processes, and returns the function that continues them. */
const pausers = new Set<() => () => void>();

/** Returns the function that undoes the registration. */
export function onPause(pause: () => () => void): () => void {
  pausers.add(pause);
  return () => pausers.delete(pause);
}

/** Returns the function that continues them. The time between counts for no run. */
export function pauseLaunched(): () => void {
  const steps = [...[...pausers].map((pause) => pause()), pauseClock()];
  return () => steps.forEach((resume) => resume());
}

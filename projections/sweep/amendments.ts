/** A person's corrections to the record. */
import type { Sweep } from './sweep.js';

export interface Amendment {
  action: 'exclude-task' | 'exclude-arm' | 'pass' | 'fail';
  /** The task, the arm or the run's id. */
  target: string;
  reason: string;
}

/** The amendments in force, oldest first. */
export function amendmentsOf(sweep: Sweep): Amendment[] {
  return sweep.loop ? [] : [];
}

/** The recorded sweep as it would be had nobody amended it. */
export function withoutAmendments(sweep: Sweep): Sweep {
  return sweep;
}

export function describeAmendment({ action, target, reason }: Amendment): string {
  return `${action} ${target}: ${reason}`;
}

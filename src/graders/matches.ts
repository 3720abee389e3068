import { createContext, Script } from 'node:vm';
import { NoVerdictError } from './grader.js';

const TIMEOUT_MS = 5000;
const script = new Script('pattern.test(text)');
const context = createContext();

/**
 * Tests a pattern under a time limit, since catastrophic backtracking would block the event loop
 * that supervises every run.
 */
export function matches(pattern: RegExp, text: string): boolean {
  try {
    return (
      script.runInContext(Object.assign(context, { pattern, text }), { timeout: TIMEOUT_MS }) ===
      true
    );
  } catch {
    throw new NoVerdictError(`${String(pattern)} backtracks too much on this text; simplify it`);
  }
}

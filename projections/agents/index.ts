import { acp } from './acp.js';
import type { Agent, Reader } from './agent.js';
import type { ByteBudget } from './byte-budget.js';
import { claude } from './claude.js';
import { codex } from './codex.js';
import { gemini } from './gemini.js';
import { opencode } from './opencode.js';
import { TURNS, turnsReader } from './turns.js';

export const AGENTS: readonly Agent[] = [claude, codex, opencode, gemini, acp];

/**
 * The reader for a stream format: an agent's name, or `turns` for an imported conversation.
 * Undefined for any other format.
 */
export function createReader(
  stream: string | null | undefined,
  toolResultBudget?: ByteBudget,
): Reader | undefined {
  return stream === TURNS
    ? turnsReader()
    : AGENTS.find(({ name }) => name === stream)?.reader(toolResultBudget);
}

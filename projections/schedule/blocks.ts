/** Finds the block that keeps an arm from running, and decides when to retry a blocked route. */
import type { Block } from '../sweep/health.js';
import type { SchedulerState } from './scheduler-state.js';

export interface RouteProbe {
  route: string;
  atMs: number;
}

const FIRST_BACKOFF_MS = 2000;
const LONGEST_BACKOFF_MS = 600_000;

export function backoffMs(reopenCount: number): number {
  return Math.min(LONGEST_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** reopenCount);
}

/**
 * An arm's route. An arm that is in no plan, such as a proposer's seat, uses the route of its runs.
 */
export function routeNameOf({ health }: SchedulerState, arm: string): string {
  const armRoute = health.arms.get(arm)?.route;
  return (
    health.plannedRoutes.get(arm) ??
    [...health.routes].find(([, route]) => route === armRoute)?.[0] ??
    arm
  );
}

export function blockOf(state: SchedulerState, arm: string): Block | null {
  const armBlock = state.health.arms.get(arm)?.block ?? null;
  const routeBlock = state.health.routes.get(routeNameOf(state, arm))?.block ?? null;
  return armBlock?.kind === 'lasting' ? armBlock : (routeBlock ?? armBlock);
}

export function reopenCountOf(state: SchedulerState, arm: string): number {
  return state.health.routes.get(routeNameOf(state, arm))?.reopenCount ?? 0;
}

/**
 * The blocked route to retry first, and when: at its reset time if one is known, and otherwise
 * after an exponential backoff.
 */
export function nextProbe(state: SchedulerState, arms: readonly string[]): RouteProbe | undefined {
  const probes = arms.flatMap((arm) => {
    const block = blockOf(state, arm);
    if (!block || block.kind === 'lasting') return [];
    const [sinceMs, resetMs] = [Date.parse(block.ts), Date.parse(block.resetsAt ?? '')];
    const reopenCount = reopenCountOf(state, arm);
    const pause = backoffMs(reopenCount);
    // Back off here too, in case the provider keeps giving reset times after which it still
    // refuses.
    const atMs =
      resetMs > sinceMs
        ? Math.max(resetMs, sinceMs + (reopenCount > 0 ? pause / 16 : 0))
        : sinceMs + pause;
    return { route: routeNameOf(state, arm), atMs };
  });
  return probes.sort((a, b) => a.atMs - b.atMs)[0];
}

export function describeBlock(state: SchedulerState, arm: string, block: Block): string {
  const isArmBlock = block === state.health.arms.get(arm)?.block;
  const reset = block.resetsAt ? ` (resets at ${block.resetsAt})` : '';
  return `${isArmBlock ? `arm ${arm}` : `route ${routeNameOf(state, arm)}`}: ${block.reason}${reset}`;
}

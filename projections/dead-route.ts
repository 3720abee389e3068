/** The health of each route, and the arms that are blocked independently of their route. */
import { defineProjection } from './base/projection.js';
import { emptyHealth, foldHealth, HEALTH_EVENTS, type Health } from './sweep/health.js';

export interface DeadRoutes {
  head: string;
  /** How many failures in a row block a route. 0 disables this check. */
  failFast: number;
  routes: {
    route: string;
    /** Dead or failed runs in a row. */
    streak: number;
    blocked: boolean;
    reason: string | null;
    resetsAt: string | null;
    runs: number;
  }[];
  blockedArms: { arm: string; reason: string }[];
}

export function routeHealthSummary({ failFast, routes, arms }: Health): Omit<DeadRoutes, 'head'> {
  return {
    failFast,
    routes: [...routes].map(([route, { streak, block, runs }]) => ({
      route,
      streak,
      blocked: block !== null,
      reason: block?.reason ?? null,
      resetsAt: block?.resetsAt ?? null,
      runs,
    })),
    blockedArms: [...arms].flatMap(([arm, { block }]) =>
      block ? [{ arm, reason: block.reason }] : [],
    ),
  };
}

export function deadRoute() {
  return defineProjection({
    reads: HEALTH_EVENTS,
    init: emptyHealth,
    fold: foldHealth,
    result: (health, { head }): DeadRoutes => ({ head, ...routeHealthSummary(health) }),
  });
}

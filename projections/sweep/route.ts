import type { EventData } from '../../ledgers/events/events.js';

type RouteFields = Pick<EventData<'run.started'>, 'route' | 'agent'>;

/** The route that a run or a planned arm names, or else its agent and model. */
function statedRoute({ route, agent }: RouteFields): string | undefined {
  const parts = [agent?.kind, agent?.model].filter(Boolean);
  return route ?? (parts.length > 0 ? parts.join('/') : undefined);
}

/** Adds the route of each of a plan's arms to `routes`. */
export function addPlannedRoutes(
  routes: Map<string, string>,
  plan: EventData<'sweep.planned'>,
): void {
  for (const arm of plan.arms) {
    const route = statedRoute(arm);
    if (route !== undefined) routes.set(arm.name, route);
  }
}

/**
 * A run's route. If neither the run nor the plan gives a route or an agent, the arm's name is used.
 */
export function routeOf(start: EventData<'run.started'>, planned: Map<string, string>): string {
  return start.route ?? planned.get(start.arm) ?? statedRoute(start) ?? start.arm;
}

/** Tracks which routes and arms are failing, so that no more runs are wasted on them. */
import type { Entry } from '../../ledgers/events/events.js';
import { getOrSet } from '../base/collections.js';
import { plural } from '../base/format.js';
import { addPlannedRoutes, routeOf } from './route.js';
import { GRADINGS } from './set-aside.js';

export const HEALTH_EVENTS = [
  'sweep.planned',
  'runner.started',
  'run.started',
  'run.finished',
  'orphan.reconciled',
  'quota.error',
  'route.reopened',
  'worker.set-aside',
] as const;
export const PREFLIGHT = 'preflight';

export interface Block {
  /** A `quota` or `outage` block may clear by itself. A `lasting` block needs the user to act. */
  kind: 'quota' | 'outage' | 'lasting';
  reason: string;
  resetsAt: string | null;
  /** The sequence number and time of the entry that caused the block. */
  seq: number;
  ts: string;
}

export interface RouteHealth {
  /**
   * `streak` counts dead or failed runs in a row, and `crashes` those of them that were an arm's
   * own fault. `failingArms` holds the arms of the runs in the streak.
   */
  streak: number;
  crashes: number;
  failingArms: Set<string>;
  runs: number;
  block: Block | null;
  /** How often the route has been reopened since it last served a run. */
  reopenCount: number;
}

export interface ArmHealth {
  route: RouteHealth;
  crashes: number;
  block: Block | null;
  /**
   * Whether a preflight has passed since the runner started, or since the route was last reopened
   * after an outage.
   */
  passedPreflight: boolean;
}

interface StartedRun {
  route: RouteHealth;
  arm: ArmHealth;
  start: Entry<'run.started'>['data'];
  seq: number;
  ended: boolean;
}

export interface Health {
  failFast: number;
  plannedRoutes: Map<string, string>;
  /** The arms of the latest plan. */
  currentArms: string[];
  routes: Map<string, RouteHealth>;
  arms: Map<string, ArmHealth>;
  runs: Map<string, StartedRun>;
}

const DEFAULT_FAIL_FAST = 2;

export function emptyHealth(): Health {
  return {
    failFast: DEFAULT_FAIL_FAST,
    plannedRoutes: new Map(),
    currentArms: [],
    routes: new Map(),
    arms: new Map(),
    runs: new Map(),
  };
}

function ensureRoute(health: Health, name: string): RouteHealth {
  const create = (): RouteHealth => ({
    streak: 0,
    crashes: 0,
    failingArms: new Set(),
    runs: 0,
    block: null,
    reopenCount: 0,
  });
  return getOrSet(health.routes, name, create);
}

function createBlock(
  { seq, ts }: Entry,
  kind: Block['kind'],
  what: string,
  why?: string | null,
): Block {
  return { kind, reason: why ? `${what}: ${why}` : what, resetsAt: null, seq, ts };
}

/** Adds the worker's name to a failure reason, since the fault may be specific to that machine. */
export function withWorkerName(reason: string | null | undefined, { worker }: StartedRun['start']) {
  return reason && worker && !reason.includes(`worker ${worker}`)
    ? `${reason} (on worker ${worker})`
    : reason;
}

function clearStreak(route: RouteHealth): void {
  [route.streak, route.crashes] = [0, 0];
  route.failingArms.clear();
}

/** Crashes count against a route only if every arm on the route is failing or blocked. */
function areAllArmsFailing(health: Health, route: RouteHealth): boolean {
  return health.currentArms
    .filter((arm) => health.routes.get(health.plannedRoutes.get(arm) ?? '') === route)
    .every((arm) => route.failingArms.has(arm) || health.arms.get(arm)?.block);
}

function foldFailure(
  health: Health,
  { route, arm, start }: StartedRun,
  entry: Entry<'run.finished'>,
): void {
  const { cause } = entry.data;
  const reason = withWorkerName(entry.data.reason, start);
  const reachesFailFast = (streak: number) => health.failFast > 0 && streak >= health.failFast;
  const isArmFault = cause === 'crash' || cause === 'arm' || cause === 'unloaded';
  route.streak++;
  route.failingArms.add(start.arm);
  if (isArmFault) route.crashes++;
  if (cause === 'login' || cause === 'model') {
    route.block = createBlock(entry, 'lasting', cause, reason);
    return;
  }

  if (start.phase === PREFLIGHT) {
    arm.block = createBlock(
      entry,
      isArmFault ? 'lasting' : 'outage',
      'the preflight failed',
      reason,
    );
  } else if (cause === 'arm') arm.block = createBlock(entry, 'lasting', reason ?? 'it cannot run');
  else if (isArmFault && reachesFailFast(++arm.crashes)) {
    arm.block = createBlock(
      entry,
      'lasting',
      `${plural(arm.crashes, 'crash', 'crashes')} in a row`,
      reason,
    );
  }

  const routeFailures = areAllArmsFailing(health, route)
    ? route.streak
    : route.streak - route.crashes;
  if (reachesFailFast(routeFailures) && !route.block) {
    const streak = `${plural(routeFailures, 'dead or failed run')} in a row`;
    route.block = createBlock(entry, isArmFault ? 'lasting' : 'outage', streak, reason);
  }
}

function foldRunFinished(health: Health, run: StartedRun, entry: Entry<'run.finished'>): void {
  const { route, arm, start } = run;
  const { status, cause } = entry.data;
  const reason = withWorkerName(entry.data.reason, start);
  if (status === 'completed' || status === 'capped') {
    clearStreak(route);
    arm.crashes = 0;
    arm.passedPreflight ||= start.phase === PREFLIGHT;
    // A run that started before the block does not show that new runs are served.
    if (route.block && run.seq > route.block.seq) route.block = null;
    if (!route.block) route.reopenCount = 0;
  } else if (status === 'timeout') {
    if (!route.block) route.reopenCount = 0;
  } else if (status === 'quota') {
    const blockReason = reason ? `quota: ${reason}` : (route.block?.reason ?? 'quota');
    route.block = {
      ...createBlock(entry, 'quota', blockReason),
      resetsAt: route.block?.resetsAt ?? null,
    };
  } else if (status !== 'interrupted' && cause !== 'setup') foldFailure(health, run, entry);
}

function reopen(health: Health, route: RouteHealth): void {
  for (const arm of health.arms.values()) {
    if (arm.route !== route) continue;
    if (route.block?.kind === 'outage') arm.passedPreflight = false;
    if (arm.block?.kind === 'outage') arm.block = null;
  }
  clearStreak(route);
  route.block = null;
  route.reopenCount++;
}

/** Lifts what these runs' failures blocked, so that another worker can try. */
function forgetFailures(health: Health, runs: readonly string[]): void {
  for (const { route, arm } of runs.flatMap((id) => health.runs.get(id) ?? [])) {
    clearStreak(route);
    [route.block, arm.block, arm.crashes] = [null, null, 0];
  }
}

export function foldHealth(health: Health, entry: Entry<(typeof HEALTH_EVENTS)[number]>): Health {
  const run = health.runs.get(entry.run ?? '');
  switch (entry.type) {
    case 'sweep.planned':
      health.failFast = entry.data.failFast ?? health.failFast;
      health.currentArms = entry.data.arms.map(({ name }) => name);
      addPlannedRoutes(health.plannedRoutes, entry.data);
      return health;
    case 'runner.started':
      health.arms.clear();
      for (const route of health.routes.values()) {
        clearStreak(route);
        route.reopenCount = route.block ? 1 : 0;
        route.block = null;
      }
      return health;
    case 'run.started': {
      if (run || entry.run === null) return health;
      const route = ensureRoute(health, routeOf(entry.data, health.plannedRoutes));
      const create = (): ArmHealth => ({ route, crashes: 0, block: null, passedPreflight: false });
      const arm = getOrSet(health.arms, entry.data.arm, create);
      const start = { ...entry.data, prompt: null };
      route.runs++;
      health.runs.set(entry.run, { route, arm, start, seq: entry.seq, ended: false });
      return health;
    }
    case 'run.finished':
    case 'orphan.reconciled':
      if (run?.ended === false && entry.type === 'run.finished') {
        foldRunFinished(health, run, entry);
      }
      if (run) run.ended = true;
      return health;
    case 'quota.error': {
      const { message, route: name, resetsAt } = entry.data;
      const route = name ? ensureRoute(health, name) : run?.route;
      if (!route) return health;
      const block = createBlock(entry, 'quota', 'quota', message);
      route.block = { ...block, resetsAt: resetsAt ?? route.block?.resetsAt ?? null };
      return health;
    }
    case 'worker.set-aside':
      if (entry.data.work !== GRADINGS) forgetFailures(health, entry.data.runs ?? []);
      return health;
    case 'route.reopened':
      reopen(health, ensureRoute(health, entry.data.route));
      return health;
  }
}

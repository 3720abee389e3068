/** The state of a fleet: which worker holds which lease, and counts for each worker. */
import { isType, type Entry, type EventData } from '../../ledgers/events/events.js';
import { getOrSet } from '../base/collections.js';

export const FLEET_EVENTS = [
  'lease.granted',
  'lease.expired',
  'lease.ended',
  'result.fenced',
  'fleet.position',
] as const;

export interface Lease extends EventData<'lease.granted'> {
  /** The run that the job executes or grades. */
  run: string | null;
  isExpired: boolean;
  /** How many entries the worker has sent under this lease, not counting agent output. */
  entries: number;
}

export interface WorkerStats {
  worker: string;
  gradings: number;
  /** How many of the worker's leases expired, and how many results it sent after an expiry. */
  expired: number;
  fenced: number;
}

export interface FleetState {
  id: string | null;
  position: EventData<'fleet.position'> | null;
  /** Leases that have not ended, including expired leases, whose worker may still send entries. */
  leases: Map<string, Lease>;
  workers: Map<string, WorkerStats>;
  /** The number of active leases that launch an agent, and the highest that number has been. */
  running: number;
  peak: number;
}

export function emptyFleet(): FleetState {
  return { id: null, position: null, leases: new Map(), workers: new Map(), running: 0, peak: 0 };
}

export function launchesAgent({ kind }: { kind: string }): boolean {
  return kind === 'run' || kind === 'preflight';
}

export function activeLeases({ leases }: FleetState): Lease[] {
  return [...leases.values()].filter(({ isExpired }) => !isExpired);
}

/** The ids of the runs that workers are executing. These runs continue even if the runner dies. */
export function runsOnWorkers(fleet: FleetState): Set<string | null> {
  return new Set(
    activeLeases(fleet)
      .filter(launchesAgent)
      .map(({ run }) => run),
  );
}

function ensureWorkerStats({ workers }: FleetState, { worker }: { worker: string }): WorkerStats {
  return getOrSet(workers, worker, () => ({ worker, gradings: 0, expired: 0, fenced: 0 }));
}

function foldLeaseGranted(fleet: FleetState, { data, run }: Entry<'lease.granted'>): void {
  fleet.leases.set(data.lease, { ...data, run, isExpired: false, entries: 0 });
  const worker = ensureWorkerStats(fleet, data);
  if (data.kind === 'grade') worker.gradings++;
  if (launchesAgent(data)) fleet.peak = Math.max(fleet.peak, ++fleet.running);
}

export function foldFleet(fleet: FleetState, entry: Entry): void {
  if (isType(entry, 'runner.started')) fleet.id = entry.data.fleet?.id ?? fleet.id;
  if (isType(entry, 'fleet.position')) fleet.position = entry.data;
  const { lease: id } = entry.data;
  if (typeof id !== 'string') return;
  const lease = fleet.leases.get(id);
  if (!lease) {
    if (isType(entry, 'lease.granted')) foldLeaseGranted(fleet, entry);
    return;
  }
  if (entry.type !== 'lease.expired' && entry.type !== 'lease.ended') {
    lease.entries++;
    const isResult = entry.data.type === 'run.finished' || entry.data.type === 'verdict';
    if (entry.type === 'result.fenced' && isResult) ensureWorkerStats(fleet, lease).fenced++;
    return;
  }
  if (!lease.isExpired && launchesAgent(lease)) fleet.running--;
  if (entry.type === 'lease.ended') fleet.leases.delete(id);
  else if (!lease.isExpired) {
    lease.isExpired = true;
    ensureWorkerStats(fleet, lease).expired++;
  }
}

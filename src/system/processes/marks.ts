/**
 * Finds and kills the processes that a runner started, even if they have detached. Each process
 * inherits a numeric mark in two places, because either can be lost: its environment, and its soft
 * limit on file locks, which Linux passes to children and does not enforce.
 */
import { randomInt } from 'node:crypto';
import { closeSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from 'node:fs';
import { hostname } from 'node:os';

const RUNNER_DIGITS = 12;
const LAUNCH_DIGITS = 6;
/** Bounds the scan, so that a fork bomb cannot block the runner forever. */
const MAX_ROUNDS = 200;

export const CAN_SCAN = process.platform === 'linux';

interface ProcessInfo {
  pid: number;
  parent: number;
  group: number;
  session: number;
  /**
   * The start time, in clock ticks since boot. Together with the pid it identifies one process,
   * even after the pid is reused.
   */
  start: number;
}

export function newMark(): string {
  return String(randomInt(10 ** (RUNNER_DIGITS - 1), 10 ** RUNNER_DIGITS));
}

export function isMark(text: string): boolean {
  return new RegExp(`^\\d{${RUNNER_DIGITS}}$`).test(text);
}

/** The mark of one launch, which begins with the runner's mark. */
export function launchMark(runner: string, count: number): string {
  return runner + String(count % 10 ** LAUNCH_DIGITS).padStart(LAUNCH_DIGITS, '0');
}

function markVariable(mark: string): string {
  return `REPLAY_MARK_${mark.slice(0, RUNNER_DIGITS)}`;
}

/**
 * The shell arguments and environment that start a command with the mark. The ulimit option for
 * file locks is -w in dash, and -x in other shells.
 */
export function markedCommand(mark: string, argv: readonly string[]) {
  const limit = CAN_SCAN ? `{ ulimit -S -x ${mark} || ulimit -S -w ${mark}; } 2>/dev/null; ` : '';
  return { args: ['-c', `${limit}exec "$@"`, 'sh', ...argv], env: { [markVariable(mark)]: mark } };
}

/** One reused buffer, because every process on the machine is read after every run. */
const readBuffer = Buffer.alloc(4096);

/** Returns an empty string if the process has exited or its files cannot be read. */
function readProcFile(pid: number, file: 'stat' | 'limits' | 'environ'): string {
  let fd: number | undefined;
  try {
    fd = openSync(`/proc/${pid}/${file}`, 'r');
    return file === 'environ'
      ? readFileSync(fd, 'latin1')
      : readBuffer.toString('latin1', 0, readSync(fd, readBuffer));
  } catch {
    return '';
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

function readLiveProcess(pid: number): ProcessInfo | null {
  const stat = readProcFile(pid, 'stat');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  // A process whose main thread has exited appears as a zombie while its other threads still run.
  if (stat === '' || (/[ZX]/.test(fields[0] ?? '') && Number(fields[17]) <= 1)) return null;
  const [parent = 0, group = 0, session = 0] = fields.slice(1, 4).map(Number);
  return { pid, parent, group, session, start: Number(fields[19]) };
}

function hasMark(pid: number, mark: string): boolean {
  const limit = /^Max file locks +(\d+)/m.exec(readProcFile(pid, 'limits'))?.[1] ?? '';
  if (limit.length === RUNNER_DIGITS + LAUNCH_DIGITS && limit.startsWith(mark)) return true;
  return `\0${readProcFile(pid, 'environ')}`.includes(`\0${markVariable(mark)}=${mark}`);
}

export interface ScanFilter {
  /** Processes that started before this time, in clock ticks since boot, are ignored. */
  since?: number;
  /** The id of the session that the launch created. */
  session?: number;
}

/**
 * The processes that have the mark, their descendants, and the members of sessions that they lead.
 */
function findMarked(mark: string, { since = 0, session }: ScanFilter): ProcessInfo[] {
  const pids = readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid > 1 && pid !== process.pid);
  const all = pids
    .flatMap((pid) => readLiveProcess(pid) ?? [])
    .filter(({ start }) => start >= since);
  const matched = new Set(all.filter(({ pid }) => hasMark(pid, mark)).map(({ pid }) => pid));
  // A session outlives its leader, and its id cannot be reused as a pid until the session is empty.
  const isLeftBehind = (each: ProcessInfo) => each.session === session && !readLiveProcess(session);
  for (let before = -1; before !== matched.size;) {
    before = matched.size;
    for (const each of all) {
      if (matched.has(each.parent) || matched.has(each.session) || isLeftBehind(each)) {
        matched.add(each.pid);
      }
    }
  }
  return all.filter(({ pid }) => matched.has(pid));
}

export function sendSignal(pid: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

/** Signals the members of a process group, but not its leader. */
export function signalGroupMembers(leader: number, name: NodeJS.Signals): void {
  for (const pid of readdirSync('/proc').map(Number)) {
    if (pid > 1 && pid !== leader && readLiveProcess(pid)?.group === leader) sendSignal(pid, name);
  }
}

function send({ pid, start }: ProcessInfo, name: NodeJS.Signals): boolean {
  return readLiveProcess(pid)?.start === start && sendSignal(pid, name);
}

/** Scans until it finds nothing new, since a process may fork before it is stopped. */
function stopMarked(mark: string, filter: ScanFilter): ProcessInfo[] {
  const seen = new Map<number, ProcessInfo>();
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const fresh = findMarked(mark, filter).filter(({ pid }) => !seen.has(pid));
    if (fresh.length === 0) break;
    for (const each of fresh) {
      seen.set(each.pid, each);
      send(each, 'SIGSTOP');
    }
  }
  return [...seen.values()];
}

/** Stops every process that has the mark. Returns the function that continues them. */
export function pauseMarked(mark: string, filter: ScanFilter): () => void {
  const stopped = stopMarked(mark, filter);
  return () => stopped.forEach((each) => send(each, 'SIGCONT'));
}

/**
 * Kills every process whose mark equals or begins with `mark`, and returns how many were killed.
 */
export async function killMarked(mark: string, filter: ScanFilter = {}): Promise<number> {
  if (!CAN_SCAN) return 0;
  // Stop them first, so that no process can fork or lose its parent between the scan and the kill.
  const killed = stopMarked(mark, filter).filter((each) => send(each, 'SIGKILL'));
  for (let round = 0; round < MAX_ROUNDS; round++) {
    if (!killed.some(({ pid, start }) => readLiveProcess(pid)?.start === start)) break;
    await new Promise((resolve) => setTimeout(resolve, Math.min(2 ** round, 20)));
  }
  return killed.length;
}

export function readStartTime(pid: number): number | undefined {
  return CAN_SCAN ? readLiveProcess(pid)?.start : undefined;
}

/** The boot id and the pid namespace. Pids can be compared only if both are the same. */
function readPidScope(): string[] {
  const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').trim();
  return [boot, readlinkSync('/proc/self/ns/pid')];
}

export interface ProcessIdentity {
  host: string;
  pid: number;
  birth?: string | null;
}

export function currentProcessIdentity(): ProcessIdentity {
  const birth = CAN_SCAN ? [...readPidScope(), readStartTime(process.pid)].join(' ') : null;
  return { host: hostname(), pid: process.pid, birth };
}

/** Null if the process ran on another host or in another pid namespace, where it cannot be seen. */
export function isAlive({ host, pid, birth }: ProcessIdentity): boolean | null {
  if (host !== hostname()) return null;
  if (!birth || !CAN_SCAN) {
    try {
      return process.kill(pid, 0);
    } catch {
      return false;
    }
  }
  const [boot, namespace, start] = birth.split(' ');
  const [ourBoot, ourNamespace] = readPidScope();
  if (boot !== ourBoot) return false;
  return namespace === ourNamespace ? String(readStartTime(pid)) === start : null;
}

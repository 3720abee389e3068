// A disk that works on real files, knows what of them is durable, and fails its Nth operation.
import {
  closeSync,
  existsSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  writeSync,
} from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname } from 'node:path';

/** Each fault, with the operations that it can strike. */
export const FAULTS = {
  'full-disk': ['open', 'write', 'makeFolder', 'rename'],
  'io-error': ['open', 'write', 'truncate', 'rename', 'makeFolder'],
  'failed-sync': ['sync', 'syncFolder'],
  'short-write': ['write'],
  'power-drops': null,
  'power-zeroes': null,
};

/** A disk writes whole sectors, so what did reach it starts at one. */
const sectorAfter = (offset) => (Math.floor(offset / 512) + 1) * 512;

const failure = (code, syscall) =>
  Object.assign(new Error(`${code}: simulated`), { code, syscall });

/** `lies` names an operation that only pretends, to show that the checks would notice. */
export function simulatedDisk(random, lies) {
  /** By path and by handle: how much is durable, and what a failed sync has thrown away. */
  const [files, handles] = [new Map(), new WeakMap()];
  /** Paths whose name is not durable, each with how a power cut takes it back. */
  const unnamed = new Map();
  const operations = [];
  /** The indexes of the operations that were given a seal to write. */
  const sealWrites = [];
  let [plan, isFull, isOff] = [null, false, false];
  const upTo = (most) => Math.floor(random() * (most + 1));

  /** Throws as the plan says, or gives the fault that the operation itself must act out. */
  function step(name) {
    const fault =
      operations.push(name) - 1 === plan?.at &&
      (FAULTS[plan.fault]?.includes(name) ?? true) &&
      plan.fault;
    isOff ||= fault && fault.startsWith('power');
    if (isOff || (fault === 'io-error' && name !== 'write')) throw failure('EIO', name);
    const fillsNow = fault === 'full-disk' && name === 'write';
    isFull ||= fault === 'full-disk';
    if (isFull && !fillsNow && FAULTS['full-disk'].includes(name)) throw failure('ENOSPC', name);
    return fault;
  }

  const disk = {
    async open(path, flags, mode) {
      step('open');
      if (!existsSync(path)) unnamed.set(path, () => rmSync(path, { force: true }));
      const file = await open(path, flags, mode);
      if (!files.has(path)) files.set(path, { durable: statSync(path).size, lost: [] });
      handles.set(file, files.get(path));
      return file;
    },
    async write(file, bytes) {
      if (Buffer.from(bytes).includes('"type":"ledger.sealed"')) sealWrites.push(operations.length);
      const fault = step('write');
      const written = writeSync(
        file.fd,
        bytes.subarray(0, fault ? upTo(bytes.length - 1) : undefined),
      );
      if (fault === 'io-error') throw failure('EIO', 'write');
      return written;
    },
    async truncate(file, size) {
      step('truncate');
      ftruncateSync(file.fd, size);
      const known = handles.get(file);
      known.durable = Math.min(known.durable, size);
      known.lost = known.lost
        .map(([from, to]) => [from, Math.min(to, size)])
        .filter(([from, to]) => from < to);
    },
    async sync(file) {
      const [fault, known, { size }] = [step('sync'), handles.get(file), await file.stat()];
      if (isOff) throw failure('EIO', 'sync');
      if (lies === 'sync') return;
      // As on Linux: the pages are marked clean and still read back, and the next sync succeeds.
      if (fault && size > known.durable) known.lost.push([known.durable, size]);
      known.durable = size;
      if (fault) throw failure('EIO', 'sync');
    },
    async rename(from, to) {
      step('rename');
      // A blob that is stored again replaces a copy with the same content.
      if (!existsSync(to)) unnamed.set(to, () => rmSync(to, { force: true }));
      renameSync(from, to);
      files.set(to, files.get(from));
      files.delete(from);
    },
    async makeFolder(path, mode) {
      if (existsSync(path)) return undefined;
      step('makeFolder');
      const first = mkdirSync(path, { recursive: true, mode });
      unnamed.set(first, () => rmSync(first, { recursive: true, force: true }));
      return first;
    },
    async syncFolder(folder) {
      if (step('syncFolder')) throw failure('EIO', 'fsync');
      if (lies === 'syncFolder') return;
      for (const path of unnamed.keys()) if (dirname(path) === folder) unnamed.delete(path);
    },
    freeBytes: () => (isFull ? 0 : 1e12),
  };

  function cutPower(zeroes) {
    for (const [path, { durable, lost }] of files) {
      if (!existsSync(path)) continue;
      const [{ size }, fd] = [statSync(path), openSync(path, 'r+')];
      const from = durable + upTo(size - durable);
      if (!zeroes) ftruncateSync(fd, from);
      const holes = zeroes
        ? [...lost, [from, Math.min(size, sectorAfter(from + upTo(2 * (size - from))))]]
        : lost;
      for (const [start, end] of holes) {
        writeSync(fd, Buffer.alloc(end - start), 0, end - start, start);
      }
      closeSync(fd);
    }
    for (const undo of unnamed.values()) if (random() < 0.75) undo();
    files.clear();
    unnamed.clear();
  }

  return {
    disk,
    operations,
    sealWrites,
    cutPower,
    /** `at` counts the operations from now, from 0. */
    arm(fault, at) {
      operations.length = sealWrites.length = 0;
      plan = { fault, at };
    },
    /** The cause is removed, or the power comes back. */
    mend() {
      if (isOff) cutPower(plan.fault === 'power-zeroes');
      [plan, isFull, isOff] = [null, false, false];
    },
  };
}

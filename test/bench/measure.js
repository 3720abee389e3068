// Times whole processes, and prints each figure beside its target.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const node = process.execPath;
export const replay = [node, here('../../dist/replay.cjs')];
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export function onPath(program) {
  return process.env.PATH.split(delimiter)
    .map((folder) => join(folder, program))
    .find(existsSync);
}

/** The environment is empty, since variables such as NODE_EXTRA_CA_CERTS slow Node's start. */
export function run([program, ...args], env = {}, input = undefined) {
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(program, args, {
    env,
    input,
    encoding: 'utf8',
    maxBuffer: 1e9,
  });
  if (status !== 0) throw new Error(`${program} failed: ${stderr}`);
  return { ms: performance.now() - start, stdout, stderr };
}

/** Takes turns, so that a slow moment of the machine falls on every command. */
export function race(rounds, entrants) {
  const times = entrants.map(() => []);
  for (let round = 0; round < rounds; round++) {
    entrants.forEach(({ name, command, slow, expected }, index) => {
      if (!command[0] || (slow && round > 0)) return;
      const { ms, stdout } = run(command);
      if (expected !== undefined && Number(stdout) !== expected) {
        throw new Error(`${name} counted ${stdout.trim()} passes, not ${expected}`);
      }
      times[index].push(ms);
    });
  }
  entrants.forEach(({ name, command, target }, index) => {
    if (!command[0]) return console.log(`  ${name.padEnd(46)} not installed`);
    const ms = median(times[index]);
    show(name, `${ms.toFixed(0).padStart(6)} ms`, ms / median(times[0]), '×', target);
  });
}

export function show(name, detail, value, unit, target, { atLeast = false } = {}) {
  const met = target === undefined || (atLeast ? value >= target : value <= target);
  if (!met) process.exitCode = 1;
  const verdict =
    target === undefined ? '' : `  target ${target}${unit}: ${met ? 'met' : 'MISSED'}`;
  console.log(
    `  ${name.padEnd(46)}${detail.padEnd(9)} ${value.toFixed(2).padStart(7)}${unit}${verdict}`,
  );
}

export function peakMegabytes(args) {
  const { stderr } = run([node, '--require', here('peak-memory.cjs'), replay[1], ...args]);
  return (Number(/\d+\s*$/.exec(stderr)) * 1024) / 1e6;
}

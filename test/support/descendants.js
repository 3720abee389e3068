// Processes that try to outlive a scripted agent.
import { spawn } from 'node:child_process';
import { onTestFinished } from 'vitest';
import { isAlive, until } from './sweep.js';

const LINGER = `trap "" INT TERM HUP; echo $$ >> "$0/pids"; exec sleep 600`;
const DETACH = `node -e 'child_process.spawn(process.argv[1], process.argv.slice(2), { detached: true, stdio: "inherit" }).unref()'`;
/**
 * Lines of shell that leave three processes behind: one in the script's group, one orphaned in a
 * session of its own, and one more such with its environment cleared. All four pids are logged.
 */
export const DESCENDANTS = `sh -c '${LINGER}' "$OUT" &
${DETACH} sh -c '${LINGER}' "$OUT"
${DETACH} env -i /bin/sh -c '${LINGER}' "$OUT"
echo $$ >> "$OUT/pids"
until [ $(wc -l < "$OUT/pids") -ge 4 ]; do sleep 0.02; done`;

export const living = (box) => box.logged('pids').filter(isAlive);

/** Starts a process that no runner may end, and returns its pid. */
export function bystander() {
  const other = spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
  onTestFinished(() => other.kill('SIGKILL'));
  return other.pid;
}

/** Starts the sweep, and waits until the processes of DESCENDANTS are all there. */
export async function beginWithDescendants(box) {
  const running = box.begin();
  await until(() => living(box).length === 4);
  return running;
}

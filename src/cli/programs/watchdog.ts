/**
 * A separate process that outlives a killed runner just long enough to clean up after it. Its
 * standard input is a pipe from the runner, which the kernel closes however the runner ends.
 */
import { killMarked, sendSignal } from '../../system/processes/marks.js';
import { removeScratch } from '../../system/processes/scratch.js';

const [mark = '', scratch = ''] = process.argv.slice(2);
/**
 * On systems without /proc, the runner sends a line listing its process groups whenever they
 * change. The last line is current.
 */
let received = '';

async function cleanUp(): Promise<void> {
  const groups = received.trimEnd().split('\n').at(-1)?.match(/\d+/g) ?? [];
  for (const group of groups) sendSignal(-Number(group), 'SIGKILL');
  await killMarked(mark);
  await removeScratch(scratch);
}

// Ignore these signals, so that signalling every process of a session at once still leaves no agent
// running.
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => undefined);
process.stdin
  .on('data', (chunk) => (received = (received + chunk.toString()).slice(-65536)))
  .on('close', () => void cleanUp());

// Preloaded to report the process's peak resident memory, threads included, in kilobytes.
// `process.resourceUsage().maxRSS` would not do: on Linux it starts at the size of the parent.
const { readFileSync } = require('node:fs');

if (require('node:worker_threads').isMainThread) {
  process.on('exit', () => {
    console.error(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]);
  });
}

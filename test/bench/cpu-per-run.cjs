// Preloaded into a runner. It lets the runner warm up, takes the process's CPU time over the next runs
// that pass, writes the milliseconds for each to a file, and stops the runner as Ctrl-C would.
const { writeFileSync } = require('node:fs');

if (require('node:worker_threads').isMainThread) {
  const { warmUp, runs, file, isTerminal } = JSON.parse(process.env.CPU_PER_RUN);
  const write = process.stderr.write.bind(process.stderr);
  let passed = 0;
  let before;
  process.stderr.isTTY = isTerminal;
  process.stderr.write = (text, ...rest) => {
    const isPass = /: pass\b/.test(text);
    if (isPass) passed++;
    if (isPass && passed === warmUp) before = process.cpuUsage();
    if (isPass && passed === warmUp + runs) {
      const { user, system } = process.cpuUsage(before);
      writeFileSync(file, String((user + system) / 1000 / runs));
      process.kill(process.pid, 'SIGINT');
    }
    return write(text, ...rest);
  };
}

// Preloaded into a runner, which then kills itself when it opens a blob's file once $OUT/kill exists.
const fs = require('node:fs');

const { open } = fs.promises;
fs.promises.open = (path, ...rest) => {
  const isDue = String(path).endsWith('.partial') && fs.existsSync(`${process.env.OUT}/kill`);
  if (isDue) process.kill(process.pid, 'SIGKILL');
  return open(path, ...rest);
};

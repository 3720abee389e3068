// Importing this fails anywhere but inside isolate.sh, before any agent can start.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PINNED, PROGRAMS } from './versions.js';

// Unlike os.networkInterfaces(), this lists an interface that has no address yet.
const interfaces = readFileSync('/proc/net/dev', 'utf8').match(/\S+(?=:)/g);
const strays = process.env.PATH.split(':')
  .filter((folder) => !PROGRAMS.includes(folder))
  .flatMap((folder) => Object.keys(PINNED).map((name) => join(folder, name)))
  .filter((path) => existsSync(path));

if (interfaces.join() !== 'lo' || process.env.HOME !== '/run/home' || strays.length > 0) {
  throw new Error('These tests start real agents, and only in isolation: npm run test:agents');
}

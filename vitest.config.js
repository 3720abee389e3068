import { defineConfig } from 'vitest/config';

const project = (name, options) => ({
  test: {
    name,
    include: [`test/${name}/**/*.test.js`],
    exclude: ['**/node_modules/**'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    ...options,
  },
});

/**
 * Browsers, NATS clusters, agent CLIs and the npm registry keep time by their own clocks, so a busy
 * machine can fail a test of them. The suites that run only our own code get no second try.
 */
const SECOND_TRY = { retry: 1 };

export default defineConfig({
  test: {
    maxWorkers: '100%',
    coverage: {
      include: ['{ledgers,projections,replay,src}/**/*.{ts,tsx}'],
      reporter: ['text-summary', 'html'],
    },
    projects: [
      // These import the source and need no build. They share modules, so each is compiled once.
      project('unit', { isolate: false }),
      // These run the built command: `cli` in `npm test`, and `slow` in CI.
      project('cli'),
      project('slow'),
      // These take minutes, and gigabytes of disk.
      project('floods'),
      // These need more than Node: browsers, bubblewrap, Python, nats-server, jq and DuckDB, and ../shared.
      project('browser', SECOND_TRY),
      project('sandbox'),
      project('python'),
      project('fleet', SECOND_TRY),
      project('install', SECOND_TRY),
      project('queries'),
      project('runners'),
      project('conformance'),
      // This one starts real agents, and refuses to outside the isolation of `npm run test:agents`.
      project('agents', SECOND_TRY),
    ],
  },
});

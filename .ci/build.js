// Builds the command and the library into dist/.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { buildPage } from './build-page.js';

const common = { bundle: true, platform: 'node', target: 'node20', outdir: 'dist' };
const commonJs = { ...common, format: 'cjs', outExtension: { '.js': '.cjs' } };

rmSync('dist', { recursive: true, force: true });

// The library leaves packages out, so that its Observables are the caller's own RxJS.
await build({ ...common, format: 'esm', entryPoints: ['src/index.ts'], packages: 'external' });

const leaveOut = (filter, path) => ({
  name: 'leave-out',
  setup: ({ onResolve }) => onResolve({ filter }, () => ({ path, external: true })),
});

// The command carries its dependencies, and evaluates a module only when a subcommand imports it.
const command = (name, ...plugins) =>
  build({
    ...commonJs,
    entryPoints: { [name]: 'src/cli/main.ts' },
    minifyWhitespace: true,
    legalComments: 'external',
    external: ['fs-native-extensions', '@nats-io/*'],
    mainFields: ['module', 'main'],
    alias: { rxjs: './node_modules/rxjs/dist/esm/index.js' },
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'bundleUrl' },
    banner: {
      js: "'use strict';const bundleUrl=require('node:url').pathToFileURL(__filename).href;",
    },
    plugins: [leaveOut(/\/import-file\.js$/, './import-file.cjs'), ...plugins],
  });
await command('cli');
// The same with no command but project.ts, for `replay <ledger>`. See src/cli/launch.cts.
await command(
  'project',
  leaveOut(
    /^\.\/commands\/(append|audit|evolve|export|html|import|init|repair|rescore|run|show|tail|verify|view|worker)\.js$/,
    'left-out',
  ),
);

await build({
  ...commonJs,
  entryPoints: {
    replay: 'src/cli/launch.cts',
    'import-file': 'src/system/files/import-file.ts',
    'scan-worker': 'ledgers/reading/scan-worker.ts',
    grep: 'src/cli/programs/grep.ts',
    watchdog: 'src/cli/programs/watchdog.ts',
  },
});
chmodSync('dist/replay.cjs', 0o755);

await buildPage();

await build({
  ...common,
  format: 'esm',
  entryPoints: ['src/json-schemas.ts'],
  packages: 'external',
});
const { JSON_SCHEMAS } = await import('../dist/json-schemas.js');
rmSync('dist/json-schemas.js');
mkdirSync('dist/schemas');
for (const [name, schema] of Object.entries(JSON_SCHEMAS)) {
  writeFileSync(`dist/schemas/${name}.json`, `${JSON.stringify(schema)}\n`);
}

// One use of each, to fill its code cache.
const warmUp =
  "process.argv.splice(1, 0, 'replay'); process.execArgv = []; process.on('exit', require('./dist/replay.cjs').saveCache)";
for (const subcommand of [[], ['verify']]) {
  const args = [...subcommand, 'ledgers/samples/made-up-rules.jsonl'];
  execFileSync(process.execPath, ['-e', warmUp, ...args], {
    env: {},
    stdio: ['ignore', 'ignore', 'inherit'],
  });
}

// Builds the command, the library and its types into dist/, unless dist/ is up to date.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { buildPage } from './build-page.js';

const common = { bundle: true, platform: 'node', target: 'node20', outdir: 'dist' };
const commonJs = { ...common, format: 'cjs', outExtension: { '.js': '.cjs' } };

/** Holds the digest of what dist/ was built from. It is written last, so a failed build has none. */
const STAMP = 'dist/.built-from';

function digestInputs() {
  const files = ['.ci', 'ledgers', 'projections', 'replay', 'src']
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter((path) => /\.(c?ts|tsx|js|json|css)$/.test(path));
  const configuration = readdirSync('.').filter((name) => name.endsWith('.json'));
  const digest = createHash('sha256');
  for (const path of [...files, ...configuration].sort()) {
    digest.update(`\0${path}\0`).update(readFileSync(path));
  }
  return digest.digest('hex');
}

const inputs = digestInputs();
if (existsSync(STAMP) && readFileSync(STAMP, 'utf8') === inputs) process.exit(0);
rmSync('dist', { recursive: true, force: true });

// The library leaves packages out, so that its Observables are the caller's own RxJS.
await build({ ...common, format: 'esm', entryPoints: ['src/index.ts'], packages: 'external' });

// The command carries its dependencies, and evaluates a module only when a subcommand imports it.
await build({
  ...commonJs,
  entryPoints: { cli: 'src/cli/main.ts' },
  minifyWhitespace: true,
  legalComments: 'external',
  external: ['fs-native-extensions', '@nats-io/*'],
  mainFields: ['module', 'main'],
  alias: { rxjs: './node_modules/rxjs/dist/esm/index.js' },
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': 'bundleUrl' },
  banner: {
    js: "(function(require,__filename){'use strict';const bundleUrl=require('node:url').pathToFileURL(__filename).href;",
  },
  footer: { js: '})' },
  plugins: [
    {
      // Each of these files says why it is built on its own.
      name: 'leave-out-separate-files',
      setup: ({ onResolve }) =>
        onResolve({ filter: /\/(import-file|xlsx)\.js$/ }, ({ path }) => ({
          path: `./${basename(path, '.js')}.cjs`,
          external: true,
        })),
    },
  ],
});

// ASCII loads several times faster than UTF-8. esbuild escapes all but what is in regular expressions.
const escape = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, '0')}`;
writeFileSync('dist/cli.cjs', readFileSync('dist/cli.cjs', 'utf8').replace(/[^\0-\x7f]/g, escape));

await build({
  ...commonJs,
  entryPoints: {
    replay: 'src/cli/launch.cts',
    'import-file': 'src/system/files/import-file.ts',
    xlsx: 'src/formats/table/xlsx.ts',
    'scan-worker': 'ledgers/reading/scan-worker.ts',
    'acp-client': 'src/cli/programs/acp-client.ts',
    grep: 'src/cli/programs/grep.ts',
    watchdog: 'src/cli/programs/watchdog.ts',
  },
});
await build({
  ...commonJs,
  entryPoints: ['src/ui/server/search-thread.ts'],
  minifyWhitespace: true,
  define: { 'import.meta.url': 'bundleUrl' },
  banner: {
    js: "'use strict';const bundleUrl=require('node:url').pathToFileURL(__filename).href;",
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

// One report fills the command's code cache.
const warmUp =
  "process.argv.splice(1, 0, 'replay'); process.execArgv = []; process.on('exit', require('./dist/replay.cjs').saveCache)";
execFileSync(process.execPath, ['-e', warmUp, 'ledgers/samples/made-up-rules.jsonl'], {
  env: {},
  stdio: ['ignore', 'ignore', 'inherit'],
});

execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.build.json'], {
  stdio: 'inherit',
});
writeFileSync(STAMP, inputs);

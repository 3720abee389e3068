// The real writer and runner, bundled together with the machine that they work on.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('../..', import.meta.url));
const contents = `
  export { machine } from './ledgers/machine.js';
  export { repair } from './src/cli/commands/repair.js';
  export * from './src/index.js';`;

/** `folder` must lie where it can find the packages. */
export async function loadProduct(folder) {
  const outfile = join(folder, 'product.mjs');
  await build({
    stdin: { contents, resolveDir: root, loader: 'ts' },
    ...{ outfile, bundle: true, platform: 'node', format: 'esm', packages: 'external' },
  });
  cpSync(join(root, 'dist/watchdog.cjs'), join(folder, 'watchdog.cjs'));
  return import(pathToFileURL(outfile));
}

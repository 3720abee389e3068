// The real writer and runner, bundled together with the machine that they work on.
import { cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('../..', import.meta.url));
const contents = `
  export { machine } from './ledgers/machine.js';
  export { encodeOutputForm } from './ledgers/writing/encode-output.js';
  export { openWriter } from './ledgers/writing/open.js';
  export { encodeEvent } from './ledgers/writing/writer.js';
  export { repair } from './src/cli/commands/repair.js';
  export * from './src/index.js';`;

export async function loadProduct() {
  // The bundle must lie where it can find the packages.
  const cache = join(root, 'node_modules/.cache');
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, 'simulator-'));
  process.once('exit', () => rmSync(folder, { recursive: true }));
  const outfile = join(folder, 'product.mjs');
  await build({
    stdin: { contents, resolveDir: root, loader: 'ts' },
    ...{ outfile, bundle: true, platform: 'node', format: 'esm', packages: 'external' },
  });
  for (const program of ['watchdog.cjs', 'scan-worker.cjs']) {
    cpSync(join(root, 'dist', program), join(folder, program));
  }
  return import(pathToFileURL(outfile));
}

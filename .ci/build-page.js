// Builds the page: one style sheet, and one script that carries its worker as text.
import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { build } from 'esbuild';

const common = {
  bundle: true,
  minify: true,
  target: 'es2022',
  outdir: 'dist',
  metafile: true,
  legalComments: 'none',
};

/** The page gets sent on, so it names the libraries that are in it. */
function credits(builds) {
  const folders = builds
    .flatMap(({ metafile }) => Object.values(metafile.outputs))
    .flatMap(({ inputs }) => Object.keys(inputs).filter((path) => inputs[path].bytesInOutput > 0))
    .flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
  const lines = [...new Set(folders)].map((folder) => {
    const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`));
    const notices = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    const text = notices.map((file) => readFileSync(`${folder}/${file}`, 'utf8')).join('\n');
    return `${name.replace(/^@stdlib.*/, 'stdlib')} (${license}). ${/^Copyright.*\d{4}.*/m.exec(text)?.[0] ?? ''}`;
  });
  return `/* This page contains:\n${[...new Set(lines)].sort().join('\n')}\n*/\n`;
}

export async function buildPage() {
  const worker = await build({ ...common, entryPoints: ['src/ui/page/workers.ts'], write: false });
  const page = await build({
    ...common,
    entryPoints: [
      { in: 'src/ui/page/main.tsx', out: 'page' },
      { in: 'src/ui/page/style/index.css', out: 'page' },
    ],
    define: { WORKER_SOURCE: JSON.stringify(worker.outputFiles[0].text) },
  });
  appendFileSync('dist/page.js', credits([worker, page]));
}

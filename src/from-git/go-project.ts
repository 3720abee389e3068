import { posix } from 'node:path';
import { shellQuote } from '../../ledgers/shell-quote.js';
import { inFolder, readFiles, type ProjectKind } from './project.js';
import type { Snapshot } from './repository.js';

/** The modules go into the workspace, since a sandbox keeps nothing else. Go skips dot folders. */
const USE_MODULES = 'export GOMODCACHE="$PWD/.gomodcache" && ';

const dependencyFiles = (commit: Snapshot) =>
  readFiles(
    commit,
    commit.paths.filter((path) => /(^|\/)go\.(mod|sum|work|work\.sum)$/.test(path)),
  );

export const goProject: ProjectKind = {
  testFile: /\.go$|(^|\/)testdata\//,
  async find(commit, folders, today) {
    const moduleIn = (at: Snapshot) => folders.find((each) => at.has(each, 'go.mod'));
    const folder = moduleIn(commit) ?? moduleIn(today);
    if (folder === undefined) return null;
    const download = inFolder(folder, 'go mod download -modcacherw');
    // A commit from before the project was a module is tested under today's module path.
    const [, name = 'main'] =
      /^module\s+"?([^\s"]+)/m.exec(await today.text(folder, 'go.mod')) ?? [];
    const init = moduleIn(commit)
      ? ''
      : `{ [ -e go.mod ] || go mod init ${shellQuote([name])}; } && `;
    return {
      // A newer vet may reject code that was right when it was written.
      tests: [inFolder(folder, `${init}go test -json -count=1 -vet=off ./...`)],
      dependencyFiles,
      async sharedSetup(at) {
        const hasDependencies = /^require\b/m.test(await at.text(folder, 'go.mod'));
        if (!hasDependencies || at.has(posix.join(folder, 'vendor/modules.txt'))) return null;
        return {
          run: `${USE_MODULES}mkdir .gomodcache && echo '*' > .gomodcache/.gitignore && ${download}`,
          files: await dependencyFiles(at),
          activate: USE_MODULES,
        };
      },
      otherSetups: [null],
    };
  },
};

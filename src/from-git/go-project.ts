import { posix } from 'node:path';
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
  find(commit, folders) {
    const folder = folders.find((each) => commit.has(each, 'go.mod'));
    if (folder === undefined) return Promise.resolve(null);
    const download = inFolder(folder, 'go mod download -modcacherw');
    return Promise.resolve({
      // A newer vet may reject code that was right when it was written.
      tests: [inFolder(folder, 'go test -json -count=1 -vet=off ./...')],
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
    });
  },
};

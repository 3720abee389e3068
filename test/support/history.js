// Made-up git histories.
import { rmSync, symlinkSync } from 'node:fs';
import { git } from './sweep.js';

/** A new repository in the folder `name` of `box`. */
export function history(box, name = 'repo') {
  const top = box.path(name);
  box.write(`${name}/.gitignore`, 'node_modules\n');
  git(top, 'init', '-qb', 'main');
  const repo = {
    top,
    git: (...args) => git(top, ...args),
    /** Each file is text, null to delete it, or `{ link }`. */
    write(files) {
      for (const [path, content] of Object.entries(files)) {
        const link = typeof content === 'object' ? content?.link : undefined;
        const file = box.write(`${name}/${path}`, link ?? content ?? '');
        if (content === null || link) rmSync(file);
        if (link) symlinkSync(link, file);
      }
    },
    commit(message, files) {
      repo.write(files);
      repo.git('add', '-A');
      repo.git('commit', '-qm', message);
      return repo.git('rev-parse', 'HEAD');
    },
    /** Makes the commits, each `[message, files]`, on a branch, and merges that. */
    merge(message, commits) {
      repo.git('checkout', '-qB', 'topic');
      for (const each of commits) repo.commit(...each);
      repo.git('checkout', '-q', 'main');
      repo.git('merge', '-q', '--no-ff', '-m', message, 'topic');
      return repo.git('rev-parse', 'HEAD');
    },
  };
  return repo;
}

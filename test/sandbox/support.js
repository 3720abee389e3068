// Sweeps in the sandbox, with an overlay and with the copies that it falls back on.
import { execSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { sweep } from '../support/sweep.js';

const BWRAP = execSync('command -v bwrap', { encoding: 'utf8' }).trim();

/** Puts a script first on the PATH in place of bubblewrap. `$BWRAP` is the real one. */
export function replaceBubblewrap(box, script) {
  chmodSync(box.write('bin/bwrap', `#!/bin/sh\nBWRAP=${BWRAP}\n${script}\n`), 0o755);
  box.env.PATH = `${box.path('bin')}:${box.env.PATH}`;
}

export const MODES = ['an overlay', 'copies', 'no sandbox'];

/** The arguments after `mode` are those of `sweep`. The folder `$OUT` can be written to. */
export function sweepWith(mode, { sandbox: options, ...config } = {}, script) {
  const sandbox = mode === 'no sandbox' ? false : { write: ['out'], ...options };
  const box = sweep({ sandbox, ...config }, script);
  box.write('home/.profile', '');
  if (mode === 'copies') {
    // This is what bubblewrap did before 0.11.
    const refuse = 'echo "bwrap: Unknown option --overlay-src" >&2; exit 1';
    replaceBubblewrap(box, `case "$*" in *--overlay-src*) ${refuse};; esac; exec $BWRAP "$@"`);
  }
  return box;
}

export const sandboxed = (config, script) => sweepWith('an overlay', config, script);

export function writeAll(box, files) {
  for (const [name, content] of Object.entries(files)) box.write(name, content);
}

// A start with every kind of item, and scripts that change it in every way that we could think of.
import { mkdirSync, symlinkSync } from 'node:fs';

/** Prints all that a program can learn of the current folder, but for times. */
export const LISTING = `{ find . -mindepth 1 ! -type d -printf '%p %y %m %n %l\\n'; find . -type d -printf '%p %m\\n'; find . -type f -exec cksum {} +; } | LC_ALL=C sort`;

export function writeStart(folder, name = 'start') {
  for (const path of ['a/x', 'a/y', 'a/deep/z', 'b/x', 'b/y', 'file', 'other', 'é/ü']) {
    folder.write(`${name}/${path}`, `${path}\n`);
  }
  mkdirSync(folder.path(`${name}/empty`));
  symlinkSync('a/x', folder.path(`${name}/link`));
}

/** What these do can be stored, so a grader must see the same. */
export const EDITS = {
  nothing: ':',
  edit: 'echo more >> a/deep/z; echo new > new; mkdir -p c/d; echo new > c/d/e',
  'an edit of the same size and time':
    'cp -p file ref; echo FILE > file; touch -r ref file; rm ref',
  deletions: 'rm file link é/ü; rm -r a/deep; rmdir empty',
  'a folder made again': 'rm -r a; mkdir -p a/deep; echo new > a/y',
  'a folder made again as it was': 'cp -a a c; rm -r a; mv c a',
  'folders swapped': 'mv a c; mv b a; mv c b',
  'kinds swapped': 'rm -r a file link; echo a > a; mkdir file link; echo in > file/x',
  'a link in place of a folder': 'rm -r a; ln -s b a; ln -sfn other link',
  modes: 'chmod 755 file; chmod 700 b; chmod 555 a',
  'a name that is not UTF-8': `echo odd > "$(printf 'a/\\377')"`,
  'everything deleted': 'rm -r ./*',
};

/** These leave something behind that is not stored, and that no later job may see. */
export const LITTER = {
  'a named pipe': 'mkfifo a/pipe; rm other; mkfifo other',
  'a hard link': 'rm b/y; ln b/x b/y',
  'special mode bits': 'chmod g+s,+t b .; chmod u+s file',
  'no access': 'mkdir a/locked; touch a/locked/x; chmod 0 a/locked b file',
};

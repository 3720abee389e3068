// Runs the manual's shell examples as a reader would: a page's blocks in order, in one new folder.
// Every `sh` block is run by test/slow, unless a mark after its language says otherwise:
//
//   sh suite=NAME   test/NAME/manual.test.js runs it, because it needs more than Node and git.
//   sh skip=REASON  Nothing runs it, for one of the SKIP_REASONS.
//   sh exit=4       It is one command, which must end with this code.
//   sh until=WORD   It keeps running. It must print this word, and is stopped at the end of the page.
//   text output     The block before it must print these lines in order. `…` stands for any text.
//   csv file=NAME   This block, in any language, is saved under that name.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { escapeRegExp } from 'es-toolkit';
import { expect, it, onTestFinished } from 'vitest';
import { BIN, sandbox } from './command.js';
import { provideFiles } from './example-files.js';
import { tempFolder } from './folder.js';
import { blocksIn, PAGES } from './manual.js';
import { claudeRun, PATH } from './sweep.js';

export const SKIP_REASONS = {
  login: 'It needs a key or a login.',
  machine: 'It needs another machine.',
  tests: 'It is itself a test suite or the benchmark.',
};

/** The suite that runs a block, or null if none does. */
export const suiteOf = ({ language, marks }) =>
  language === 'sh' && !marks.skip ? (marks.suite ?? 'slow') : null;

const PROGRAMS = {
  replay: `exec '${process.execPath}' '${BIN}' "$@"`,
  // A stand-in that changes nothing. test/agents/tutorial.test.js uses the real one.
  claude: `[ "$1" = --version ] && exec echo 2.1.0\ncat > /dev/null\n${claudeRun([])}`,
};

/** An environment with nothing of this machine's user, and with these scripts first on the PATH. */
function environmentWith(programs) {
  const tools = tempFolder();
  for (const [name, script] of Object.entries(programs)) {
    chmodSync(tools.write(`bin/${name}`, `#!/bin/sh\n${script}\n`), 0o755);
  }
  return { PATH: `${tools.path('bin')}:${PATH}`, HOME: tempFolder().cwd };
}

/** Gives all that the block has printed when it ends, or when it prints its `until` word. */
async function runBlock({ place, marks, text }, options) {
  const child = spawn('bash', ['-eo', 'pipefail', '-c', text], {
    ...options,
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const closed = once(child, 'close').then(([status]) => status);
  onTestFinished(async () => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, 'SIGKILL');
    await closed;
  });
  let printed = '';
  const ready = new Promise((resolve) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (chunk) => {
        printed += chunk;
        if (marks.until && printed.includes(marks.until)) resolve('still running');
      });
    }
  });
  const ending = await Promise.race([closed, ready]);
  expect(ending, `${place}\n${text}\n${printed}`).toBe(
    marks.until ? 'still running' : Number(marks.exit ?? 0),
  );
  return printed;
}

/** Lines are compared without their spacing, since the width of a terminal changes that. */
export function firstLineNotPrinted(shown, printed) {
  const squeeze = (text) => text.replace(/\s+/g, ' ').trim();
  let rest = squeeze(printed);
  for (const line of shown.split('\n')) {
    const match = new RegExp(squeeze(line).split('…').map(escapeRegExp).join('.*?')).exec(rest);
    if (!match) return line;
    rest = rest.slice(match.index + match[0].length);
  }
  return null;
}

/**
 * Declares a test for each page that has blocks for this suite. `prepare(box, page)` may give
 * other `programs`, another `env`, and `fillIn(text, printedSoFar)`, which replaces a block's placeholders.
 */
export function testExamples(suite, prepare = () => ({})) {
  const pages = PAGES.filter((page) => blocksIn(page).some((block) => suiteOf(block) === suite));

  it.for(pages)('runs the examples of %s', { timeout: 600_000 }, async (page) => {
    const box = sandbox();
    const {
      programs,
      env = environmentWith({ ...PROGRAMS, ...programs }),
      fillIn = (text) => text,
    } = prepare(box, page);
    const outputs = [];
    let lastCommand;
    for (const block of blocksIn(page)) {
      if (block.language === 'sh') lastCommand = block;
      if (block.marks.file) box.write(block.marks.file, block.text);
      else if (suiteOf(block) === suite) {
        provideFiles(box, block.text, env);
        const text = fillIn(block.text, outputs.join(''));
        outputs.push(await runBlock({ ...block, text }, { cwd: box.cwd, env }));
      } else if ('output' in block.marks && suiteOf(lastCommand) === suite) {
        const printed = outputs.at(-1);
        expect(firstLineNotPrinted(block.text, printed), `${block.place}\n${printed}`).toBe(null);
      }
    }
  });
}

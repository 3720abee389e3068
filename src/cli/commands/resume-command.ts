/** The command line that resumes a sweep, which is recorded in its ledger and printed. */
import { shellQuote } from '../../../ledgers/shell-quote.js';

const FLAGS_NOT_REPEATED = ['--fresh', '--no-checkpoint', '--acknowledge', '--abandon-workers'];

/** Removes the user and password, or the token, from each address in a list of NATS addresses. */
function withoutLogin(addresses: string): string {
  return addresses.replace(/(^--nats=|^|,)(\w+:\/\/)?[^,]*@/g, '$1$2');
}

function repeatedArgs(): string[] {
  return process.argv
    .slice(2)
    .filter((word) => !FLAGS_NOT_REPEATED.includes(word))
    .map((word, index, all) =>
      word.startsWith('--nats=') || all[index - 1] === '--nats' ? withoutLogin(word) : word,
    );
}

export function resumeCommand(...extraArgs: string[]): string {
  return shellQuote(['replay', ...repeatedArgs(), ...extraArgs]);
}

/** The command that runs the rest of a sweep after its pilot. */
export function commandAfterPilot(): string {
  const args = repeatedArgs().filter(
    (word, index, all) => !/^--pilot(=|$)/.test(word) && all[index - 1] !== '--pilot',
  );
  return shellQuote(['replay', ...args]);
}

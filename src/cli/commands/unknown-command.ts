import { existsSync } from 'node:fs';
import { closest, distance } from 'fastest-levenshtein';
import { badInput } from '../../../ledgers/errors.js';
import { shellQuote } from '../../../ledgers/shell-quote.js';
import { VIEWS } from '../../ui/views/index.js';

function hintFor(words: readonly string[], commands: readonly string[]): string {
  const [first = '', ledger = 'LEDGER'] = words;
  if (words.every((word) => existsSync(word))) return 'Name one ledger at a time.';
  if (Object.hasOwn(VIEWS, first)) {
    return `That is a projection: ${shellQuote(['replay', ledger, '--project', first])}`;
  }
  if (first === 'resume') return 'To resume a sweep, repeat the command that started it.';
  const nearest = closest(first, commands);
  return distance(first, nearest) <= 2
    ? `Did you mean \`replay ${nearest}\`?`
    : `The commands are ${commands.join(', ')}.`;
}

/**
 * The error for arguments that are neither a single ledger nor a command, with a hint at what was
 * meant.
 */
export function unknownCommandError(words: readonly string[], commands: readonly string[]): Error {
  return badInput(
    words.length > 1
      ? `expected one ledger or a command, but got: ${shellQuote(words)}`
      : `${words[0] ?? ''} is no command, and there is no such file`,
    hintFor(words, commands),
  );
}

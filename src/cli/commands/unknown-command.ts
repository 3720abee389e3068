import { closest, distance } from 'fastest-levenshtein';
import { badInput } from '../../../ledgers/errors.js';
import { VIEWS } from '../../ui/views/index.js';

/**
 * The error for arguments that are neither a single ledger nor a command, with a hint at what was
 * meant.
 */
export function unknownCommandError(words: readonly string[], commands: readonly string[]): Error {
  const [first = '', ledger = 'LEDGER'] = words;
  const nearest = closest(first, commands);
  const hint = Object.hasOwn(VIEWS, first)
    ? `That is a projection: replay ${ledger} --project ${first}`
    : distance(first, nearest) <= 2
      ? `Did you mean \`replay ${nearest}\`?`
      : `The commands are ${commands.join(', ')}.`;
  return badInput(
    words.length > 1
      ? `expected one ledger or a command, but got: ${words.join(' ')}`
      : `${first} is no command, and there is no such file`,
    hint,
  );
}

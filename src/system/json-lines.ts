/**
 * Writes the JSON Lines that other tools read. A ledger's own lines are not written here, because
 * their exact bytes are hashed.
 */
import { stringify } from 'ndjson';

const serialiser = stringify();

export function jsonLine(row: unknown): string {
  // Writing null would end the stream.
  if (row === null || row === undefined) return 'null\n';
  serialiser.write(row);
  return serialiser.read() as string;
}

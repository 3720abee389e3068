import { sha256 } from '../../../ledgers/events/line.js';

const MAX_LENGTH = 100;

/**
 * Makes text safe to use in a file name. Text that had to be changed gets a digest suffix, so that
 * different texts give different names.
 */
export function safeFileName(text: string): string {
  const sanitised = text.replace(/^\.|[^\w.-]/g, '_').slice(0, MAX_LENGTH);
  return sanitised === text ? text : `${sanitised}.${sha256(text).slice(0, 8)}`;
}

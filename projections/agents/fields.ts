/** Agents change their output without notice, so a field of the wrong type reads as absent. */
import { isObject } from '../../ledgers/events/events.js';

export type Fields = Record<string, unknown>;

export function fields(value: unknown): Fields {
  return isObject(value) ? value : {};
}

export function list(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function text(value: unknown): string | null {
  return typeof value === 'string' && value !== '' ? value : null;
}

export function amount(value: unknown): number | null {
  return typeof value === 'number' && value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : null;
}

export function appendText(before: string | null, more: string | null): string | null {
  return before === null || more === null ? (before ?? more) : before + more;
}

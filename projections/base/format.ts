/** Formats numbers and lists for people to read. The output does not depend on the locale. */
import { groupBy } from './collections.js';

export function formatInteger(value: number): string {
  return String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${formatInteger(count)} ${count === 1 ? one : many}`;
}

/** Formats items as "a, b and c". Items beyond `limit` are replaced by their count. */
export function formatList(items: readonly string[], limit = 12): string {
  const shown = items.slice(0, limit);
  const last = items.length > limit ? `${formatInteger(items.length - limit)} more` : shown.pop();
  return shown.length > 0 ? `${shown.join(', ')} and ${last ?? ''}` : (last ?? 'none');
}

export function formatPercent(share: number): string {
  // Show 0% and 100% only when they are exact.
  const shown = share > 0 && share < 1 ? Math.min(0.999, Math.max(0.001, share)) : share;
  return `${(shown * 100).toFixed(1)}%`;
}

/** A difference of two shares, in signed percentage points. */
export function formatPoints(difference: number): string {
  const size = Math.abs(difference * 100).toFixed(1);
  return size === '0.0' ? size : `${difference < 0 ? '-' : '+'}${size}`;
}

export function formatPValue(p: number): string {
  if (p < 0.0001) return p.toExponential(1);
  // Two digits would round 0.0496 to 0.05, which looks as if it were not significant.
  return String(Number(p.toPrecision(Math.abs(p - 0.05) < 0.001 ? 4 : 2)));
}

export function formatUsd(usd: number): string {
  if (usd > 0 && usd < 0.1) return `$${usd.toFixed(Math.min(8, 1 - Math.floor(Math.log10(usd))))}`;
  const [units = '', cents = ''] = usd.toFixed(2).split('.');
  return `$${formatInteger(Number(units))}.${cents}`;
}

export function formatDuration(seconds: number): string {
  if (seconds < 100) return `${Number(seconds.toPrecision(2))} s`;
  return seconds < 6000 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/**
 * Finds names that differ only in case, whitespace, Unicode form or a final full stop. Returns a
 * quoted list for each such group.
 */
export function listSimilarNames(names: Iterable<string>): string[] {
  const normalise = (name: string) =>
    name
      .normalize('NFKC')
      .toLowerCase()
      .replace(/\s|\.$/g, '');
  const alike = [...groupBy(names, normalise).values()].filter((group) => group.length > 1);
  return alike.map((group) => formatList(group.map((name) => `"${name}"`)));
}

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  const unit = ['bytes', 'KB', 'MB', 'GB', 'TB'][power] ?? '';
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${unit}`;
}

/** In V8 a substring keeps its whole source string in memory. A copy lets the source be freed. */
export function copyString(text: string): string {
  return structuredClone(text);
}

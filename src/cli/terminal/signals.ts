/**
 * Exits at once on SIGINT or SIGTERM, for commands that wait. Every acknowledged entry is already
 * synced, so there is nothing to flush.
 */
export function exitOnSignals(): void {
  process.once('SIGINT', () => process.exit(130));
  process.once('SIGTERM', () => process.exit(143));
}

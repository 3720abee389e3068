import type { RawEvent } from './raw-event.js';
import type { Result } from './result.js';

export interface Acknowledgement {
  id: string | number | null;
  /** True if the input was already stored, so nothing was appended. */
  duplicate: boolean;
  run: string | null;
  /**
   * The `seq` of the ledger's last entry at the time of the acknowledgement. That entry is synced.
   */
  seq: number;
  head: string;
  warning?: string;
}

/** A ledger that is open for appending. */
export interface Ledger {
  /** Resolves once the input is synced. Calls keep their order, and share syncs. */
  append(input: (Result & Record<string, unknown>) | RawEvent): Promise<Acknowledgement>;
  /** Waits for pending appends and releases the lock. */
  close(): Promise<void>;
}

/** Keeps the page's address in step with the browser's location and history. */
import { useLayoutEffect, useState } from 'preact/hooks';
import { formatAddress, isContinuous, parseAddress, type Address } from './address.js';

/**
 * Safari refuses more than 100 changes of history in 30 seconds, and other browsers drop them at a
 * higher rate. So after a burst, sliding and Play change the URL only once a second.
 */
const BURST = { writes: 40, ms: 30_000 };
const WRITE_DELAY_MS = 1000;

/** Marks the history entries that the page wrote itself. Any other came from a link. */
const WRITTEN_BY_PAGE = 'page';

let current = parseAddress(location.hash);
/** The address of the link that the reader last came by. A new object for each arrival. */
let linked = current.address;
/** The continuous field that the newest history entry was made for, if any. */
let changingKey: string | undefined;
let pendingWrite: ReturnType<typeof setTimeout> | undefined;
let recentWrites: number[] = [];
const listeners = new Set<(parsed: typeof current) => void>();

function publish(parsed: typeof current): void {
  current = parsed;
  for (const listener of listeners) listener(parsed);
}

function cancelPendingWrite(): void {
  clearTimeout(pendingWrite);
  pendingWrite = undefined;
}

function write(method: 'pushState' | 'replaceState', address = current.address): void {
  cancelPendingWrite();
  history[method](WRITTEN_BY_PAGE, '', formatAddress(address));
  recentWrites = [...recentWrites, performance.now()].slice(-BURST.writes);
}

function isBurstUsedUp(): boolean {
  return performance.now() - (recentWrites.at(-BURST.writes) ?? -Infinity) < BURST.ms;
}

function endSeries(): void {
  if (pendingWrite !== undefined) write('replaceState');
  changingKey = undefined;
}

history.replaceState(WRITTEN_BY_PAGE, '');
addEventListener('focusout', endSeries);

// This also fires when the reader edits the fragment by hand.
addEventListener('popstate', ({ state }) => {
  cancelPendingWrite();
  changingKey = undefined;
  const parsed = parseAddress(location.hash);
  if (state !== WRITTEN_BY_PAGE) {
    linked = parsed.address;
    history.replaceState(WRITTEN_BY_PAGE, '');
  }
  publish(parsed);
});

/**
 * Changes some keys of the address, where undefined restores the default. Each change is one step
 * for Back, but a series of changes to one continuous field is a single step, until the focus moves.
 */
export function navigate(change: Address): void {
  const address = { ...current.address, ...change };
  if (formatAddress(address) === formatAddress(current.address)) return;
  const [key = '', ...otherKeys] = Object.keys(change);
  const continuousKey = otherKeys.length === 0 && isContinuous(key) ? key : undefined;
  if (continuousKey === undefined || continuousKey !== changingKey) {
    endSeries();
    write('pushState', address);
  } else if (isBurstUsedUp()) {
    pendingWrite ??= setTimeout(() => write('replaceState'), WRITE_DELAY_MS);
  } else write('replaceState', address);
  changingKey = continuousKey;
  publish({ address, ignored: [] });
}

/** Records a choice that the page made for the reader, without a step for Back. */
export function completeAddress(change: Address): void {
  publish({ ...current, address: { ...current.address, ...change } });
  write('replaceState');
}

/** The address and what was ignored in it. The component renders again when they change. */
export function useParsedAddress(): typeof current {
  const [, setParsed] = useState(current);
  useLayoutEffect(() => {
    listeners.add(setParsed);
    return () => listeners.delete(setParsed);
  }, []);
  return current;
}

export function useAddress(): Address {
  return useParsedAddress().address;
}

/** The address with which the page was loaded, or that was last pasted into its tab. */
export function useLinkedAddress(): Address {
  useParsedAddress();
  return linked;
}

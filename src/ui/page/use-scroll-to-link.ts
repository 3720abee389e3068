/** Scrolls to what a link is about, which may be several screens down. */
import { useEffect } from 'preact/hooks';
import type { Address } from './common/address.js';
import { useLinkedAddress } from './common/navigation.js';
import { isFiltered } from './grid-filter.js';

/** With both a filter and a search, it is the grid, since the search comes next on the page. */
function cardOf(address: Address): string | null {
  if (isFiltered(address)) return 'grid';
  return address.search ? 'search' : null;
}

/** `isDrawn` says whether the cards are on the page yet. */
export function useScrollToLink(isDrawn: boolean): void {
  const address = useLinkedAddress();
  useEffect(() => {
    if (!isDrawn) return undefined;
    // The charts above get their height only after they have measured their width.
    const frame = requestAnimationFrame(() => {
      const card = cardOf(address);
      if (card) document.getElementById(card)?.scrollIntoView();
    });
    return () => cancelAnimationFrame(frame);
  }, [address, isDrawn]);
}

/** Replays the sweep to any entry. */
import { useEffect, useState } from 'preact/hooks';
import { formatInteger } from '../../../projections/base/format.js';
import type { PageState } from './dashboard-model.js';

const PLAY_STEPS = 120;
const PLAY_STEP_MS = 80;
const DIRECTIONS: Partial<Record<string, number>> = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
};

interface Props {
  pageState: PageState;
  last: number;
  until: number | null;
  setUntil: (until: number | null) => void;
  isBehind: boolean;
}

export function Slider({ pageState, last, until, setUntil, isBehind }: Props) {
  const [isPlaying, setPlaying] = useState(false);
  const { steps = new Float64Array() } = pageState;
  const at = Math.min(until ?? last, last);
  const seekTo = (seq: number) => setUntil(seq >= last ? null : Math.max(0, Math.round(seq)));

  /** Moves by `count` steps. Steps skip agent output, which makes up nearly all entries. */
  function step(count: number): void {
    const here = steps.findLastIndex((seq) => (count < 0 ? seq < at : seq <= at));
    seekTo(count < 0 ? (steps[here] ?? 0) : (steps[here + count] ?? last));
  }

  useEffect(() => {
    if (until === null) setPlaying(false);
    if (!isPlaying || isBehind) return undefined;
    const timer = setTimeout(() => step(Math.ceil(steps.length / PLAY_STEPS)), PLAY_STEP_MS);
    return () => clearTimeout(timer);
  }, [isPlaying, isBehind, until]);

  function play(): void {
    if (until === null) seekTo(0);
    setPlaying(!isPlaying);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const direction = DIRECTIONS[event.key];
    if (!direction) return;
    event.preventDefault();
    step(direction);
  }

  return (
    <div class="row slider">
      <button type="button" onClick={play} disabled={last < 1}>
        {isPlaying ? 'Pause' : 'Play'}
      </button>
      <input
        type="range"
        aria-label="Replay to entry"
        min={0}
        max={last}
        value={at}
        onKeyDown={onKeyDown}
        onInput={(event) => seekTo(event.currentTarget.valueAsNumber)}
      />
      <label>
        entry{' '}
        <input
          type="number"
          aria-label="Entry"
          min={0}
          max={last}
          placeholder={String(Math.max(0, last))}
          value={until ?? ''}
          onInput={({ currentTarget: { valueAsNumber } }) =>
            setUntil(
              Number.isNaN(valueAsNumber)
                ? null
                : Math.max(0, Math.min(last, Math.round(valueAsNumber))),
            )
          }
        />{' '}
        of {formatInteger(Math.max(0, last))}
      </label>
      <button type="button" onClick={() => seekTo(last)} disabled={until === null}>
        Latest
      </button>
    </div>
  );
}

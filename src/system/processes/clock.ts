/**
 * A clock that counts only the time this process is awake, so that Ctrl-Z or a closed laptop does
 * not make a run time out.
 */
const TICK_MS = 100;
/** A longer gap between two ticks means that the process was suspended or the machine slept. */
const LONGEST_GAP_MS = 500;

let awakeMs = 0;
let isPaused = false;
let lastMs = performance.now();

export function awakeSeconds(): number {
  const now = performance.now();
  if (!isPaused) awakeMs += Math.min(now - lastMs, LONGEST_GAP_MS);
  lastMs = now;
  return awakeMs / 1000;
}

setInterval(awakeSeconds, TICK_MS).unref();

/** Returns the function that starts the clock again. */
export function pauseClock(): () => void {
  awakeSeconds();
  isPaused = true;
  return () => {
    [isPaused, lastMs] = [false, performance.now()];
  };
}

/**
 * Returns a function that, on each call, gives how long a condition has held continuously, or null
 * if it does not hold.
 */
export function conditionTimer() {
  let since: number | null = null;
  return (holds: boolean, now: number) => {
    since = holds ? (since ?? now) : null;
    return since === null ? null : now - since;
  };
}

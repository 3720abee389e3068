/** Pricing reads all the output so far, so it may take this share of the time, and a first allowance. */
const [MAX_SHARE, ALLOWANCE_MS] = [0.05, 200];

/** Follows a run's cost as its lines arrive. */
export class CostMeter {
  usd = 0;
  /** How many times the cost has risen. */
  rises = 0;
  private isStale = false;
  private readonly startedMs = performance.now();
  private pricingMs = 0;

  constructor(private readonly price: () => number) {}

  /** In a flood of output, the line is left for the next `update`. */
  onLine(): void {
    this.isStale = true;
    const allowedMs = ALLOWANCE_MS + (performance.now() - this.startedMs) * MAX_SHARE;
    if (this.pricingMs < allowedMs) this.update();
  }

  update(): void {
    if (!this.isStale) return;
    const beforeMs = performance.now();
    const usd = this.price();
    if (usd > this.usd) this.rises++;
    [this.usd, this.isStale] = [usd, false];
    this.pricingMs += performance.now() - beforeMs;
  }
}

/**
 * A map that usually holds one entry, as a run's verdicts and charges do. It then takes a quarter of
 * the memory of a `Map`, which matters because every reader keeps every run.
 */
export class SmallMap<Value extends object> {
  private firstKey = '';
  private first: Value | undefined = undefined;
  private others: Map<string, Value> | undefined = undefined;

  static from<Value extends object>(entries: Iterable<readonly [string, Value]>): SmallMap<Value> {
    const map = new SmallMap<Value>();
    for (const [key, value] of entries) map.set(key, value);
    return map;
  }

  get size(): number {
    return this.first ? 1 + (this.others?.size ?? 0) : 0;
  }

  get(key: string): Value | undefined {
    return key === this.firstKey ? this.first : this.others?.get(key);
  }

  has(key: string): boolean {
    return this.get(key) !== undefined;
  }

  set(key: string, value: Value): this {
    if (this.first && key !== this.firstKey) (this.others ??= new Map()).set(key, value);
    else [this.firstKey, this.first] = [key, value];
    return this;
  }

  keys(): string[] {
    return [...this].map(([key]) => key);
  }

  values(): Value[] {
    if (!this.first) return [];
    return this.others ? [this.first, ...this.others.values()] : [this.first];
  }

  *[Symbol.iterator](): Generator<[string, Value]> {
    if (this.first) yield [this.firstKey, this.first];
    if (this.others) yield* this.others;
  }
}

import type { Entry } from '../../ledgers/events/events.js';

/** How much of the ledger has been folded. */
export interface ReplayPosition {
  /** The hash of the last folded entry. */
  head: string;
  entries: number;
}

/**
 * A pure fold over a ledger: it must not use the clock, randomness, the locale, files or the
 * environment. The fold owns its state and may change it in place. Entries are shared between
 * projections and must not be modified.
 */
export interface Projection<
  State = unknown,
  Result = unknown,
  Row = unknown,
  Type extends string = string,
  Prepared = unknown,
> {
  /** The event types to parse, or `*` for all. The rest are verified and never parsed. */
  reads: readonly Type[];
  /** A first pass over the same entries, whose result `init` receives. */
  prepare?: Projection<unknown, Prepared>;
  init(prepared: Prepared): State;
  /**
   * Returns the next state. `emit` passes a finished row to the caller, so that the state need not
   * keep rows.
   */
  fold(state: State, entry: Entry<Type>, emit: (row: Row) => void): State;
  /** May be called at any point, so it must not change the state. */
  result(state: State, replayed: ReplayPosition): Result;
}

/** Lets TypeScript infer each entry's `data` from `reads`. Without `result`, the result is the state. */
export function defineProjection<
  State,
  Result = State,
  Row = never,
  const Type extends string = string,
  Prepared = undefined,
>(
  projection: Omit<Projection<State, Result, Row, Type, Prepared>, 'result'> & {
    result?: (state: State, replayed: ReplayPosition) => Result;
  },
) {
  return { result: (state: State) => state, ...projection } as Projection<unknown, Result, Row>;
}

/**
 * Divides the 5% chance of a false winner among a sweep's looks. The levels add up to no more than
 * 5%, so the bound holds whichever looks are taken or reported, and however they are correlated.
 */
import { range } from 'es-toolkit';
import type { LookRule } from '../../ledgers/events/stopping-fields.js';

/** With the reserve, these make 5%. Most goes to the last look, so that little power is lost. */
const EARLY_LEVEL = 0.017;
const LAST_LEVEL = 0.032;
const RESERVE = 0.001;

/** From this many tasks, a look after each task can decide a 20-point difference well before the end. */
export const MANY_TASKS = 100;
/** The part of the early level for the first seed's tasks: to stop among them, or only to watch. */
const FIRST_SEED_LEVELS = { stopping: 0.005, watching: 0.0005 };

/**
 * One early look gets this share of the seeds' early level: the last within half of the seeds. The
 * looks before it have less power, and those after it save less.
 */
const MAIN_LOOK_SHARE = 0.8;

/** How the level that is left is divided when a sweep is extended. A tenth is kept back again. */
const EXTENSION_SHARES = { early: 0.2, last: 0.7, reserve: 0.1 };

/** Keeps three digits, and rounds down so that the sum stays within its bound. */
function roundDown(level: number): number {
  const unit = 10 ** (Math.floor(Math.log10(level)) - 2);
  return level > 0 ? Number((Math.floor(level / unit + 1e-9) * unit).toPrecision(3)) : 0;
}

/** A look after each number of seeds from `first` to `last`. */
function looksAfter(first: number, last: number, levels: { early: number; last: number }) {
  const main = Math.max(first, Math.floor(last / 2));
  const others = last - first - 1;
  const shareOf = (seeds: number) => {
    if (others === 0) return 1;
    return seeds === main ? MAIN_LOOK_SHARE : (1 - MAIN_LOOK_SHARE) / others;
  };
  return [
    ...range(first, last).map((seeds) => ({
      seeds,
      level: roundDown(levels.early * shareOf(seeds)),
    })),
    { seeds: last, level: roundDown(levels.last) },
  ];
}

/** The first `firstSeeds` seeds run task by task, and the rest seed by seed. */
export function newLookRule(tasks: number, seeds: number, firstSeeds: number): LookRule {
  const isByTask = firstSeeds === seeds;
  const stops = isByTask || tasks > MANY_TASKS;
  const level = isByTask ? EARLY_LEVEL : FIRST_SEED_LEVELS[stops ? 'stopping' : 'watching'];
  return {
    eachTask: { level, stops },
    afterSeeds: looksAfter(firstSeeds, seeds, { early: EARLY_LEVEL - level, last: LAST_LEVEL }),
    reserve: RESERVE,
  };
}

/** Looks after `first` to `last` seeds, paid for with the level that earlier looks left `unspent`. */
export function furtherLooks(unspent: number, first: number, last: number) {
  const { early, last: lastShare, reserve } = EXTENSION_SHARES;
  return {
    afterSeeds: looksAfter(first, last, { early: unspent * early, last: unspent * lastShare }),
    reserve: roundDown(unspent * reserve),
  };
}

/** The level of the last look, if a sweep that has taken all its looks is extended. */
export function levelIfExtended({ reserve }: LookRule): number {
  return roundDown(reserve * EXTENSION_SHARES.last);
}

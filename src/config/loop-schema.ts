/** The keys of a loop's file: those of a sweep, with `evolve` in place of the arms. */
import * as z from 'zod/mini';
import { optional } from 'zod/mini';
import { COSTS } from '../../projections/evolve/tally.js';
import { variable } from './agent-keys.js';
import {
  amount,
  anyText,
  count,
  flag,
  label,
  mapOf,
  oneOf,
  oneOrMany,
  path,
  positiveInteger,
  preprocess,
  seconds,
  strictMapping,
  textSource,
} from './fields.js';
import { armKeys, commonKeys, setup, withShorthand } from './schema.js';

const { rounds, placeboFor, files, skills, ...agentKeys } = armKeys;

const analystKeys = {
  ...agentKeys,
  strip: optional(oneOrMany(variable)),
  timeout: optional(seconds),
  usdPerShot: optional(amount),
};
const seat = strictMapping({ ...analystKeys, merge: optional(flag), evaluations: optional(count) });
/** A seat's name becomes part of an arm name and of a git branch name. */
const seatName = anyText.check(
  z.regex(
    /^[A-Za-z0-9][\w-]{0,39}$/,
    'may hold up to 40 letters, digits, _ and -, and starts with a letter or digit',
  ),
);

const costGuard = preprocess(
  (value) => (typeof value === 'string' && /^(off|false|no)$/i.test(value) ? null : value),
  withShorthand('ratio', strictMapping({ ratio: optional(amount), of: optional(oneOf(COSTS)) })),
);

const evolve = strictMapping({
  repo: path,
  base: optional(path),
  goal: optional(label),
  space: oneOrMany(path).check(z.refine((patterns) => patterns.length > 0, 'is empty')),
  candidate: optional(strictMapping({ ...agentKeys, files, skills })),
  setup: optional(withShorthand('run', setup)),
  verify: optional(withShorthand('run', setup)),
  generations: optional(count),
  shots: optional(positiveInteger),
  seats: mapOf(seat, seatName).check(z.minSize(1, 'is empty')),
  analyst: optional(strictMapping(analystKeys)),
  briefing: optional(textSource),
  public: optional(positiveInteger),
  splitSeed: optional(count),
  smoke: optional(
    withShorthand('task', strictMapping({ task: optional(label), mustPass: optional(flag) })),
  ),
  activation: optional(flag),
  costGuard: optional(costGuard),
  baselineFrom: optional(path),
  seedFrom: optional(oneOrMany(path)),
});

export const loopSchema = strictMapping({ ...commonKeys, evolve });

export type EvolveSettings = z.output<typeof evolve>;
export type WrittenSeat = z.output<typeof seat>;

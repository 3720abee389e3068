/**
 * What the reader has chosen on the page, and how it is written in the URL's fragment, such as
 * `#baseline=a&passed=b&until=40`. A fragment also works for a file, and is never sent to a server.
 */
import { ARM_OUTCOMES, type ArmOutcome } from '../../../../projections/dashboard/grid-filter.js';

interface Field<Value> {
  /** Takes the value of each parameter with the field's name. Undefined means invalid. */
  parse: (texts: string[]) => Value | undefined;
  /** A field that changes many times a second, as the reader types or slides. */
  isContinuous?: true;
}

const text: Field<string> = { parse: (texts) => texts.at(-1) };
/** An empty list is written as one empty value, so that it can override a flag. */
const list: Field<readonly string[]> = { parse: (texts) => texts.filter(Boolean) };
const flag: Field<true> = { parse: (texts) => texts.at(-1) === 'true' || undefined };
const count: Field<number> = {
  parse: (texts) => (/^\d{1,15}$/.test(texts.at(-1) ?? '') ? Number(texts.at(-1)) : undefined),
};
const oneOf = <Value extends string>(...values: Value[]): Field<Value> => ({
  parse: (texts) => values.find((value) => value === texts.at(-1)),
});
const continuous = <Value>(field: Field<Value>): Field<Value> => ({ ...field, isContinuous: true });

const FIELDS = {
  // These override the command's flags. An empty baseline means the planned comparisons.
  baseline: text,
  scoring: text,
  unscored: oneOf('exclude', 'fail'),
  where: list,

  /** The `seq` that the slider is at. */
  until: continuous(count),

  // The grid. Each outcome lists the arms that must have it, and `list` is a TaskList's id.
  ...(Object.fromEntries(ARM_OUTCOMES.map((name) => [name, list])) as Record<
    ArmOutcome,
    typeof list
  >),
  list: text,
  find: continuous(text),
  sort: oneOf('disagreement', 'name'),

  // The search in the runs' texts.
  search: continuous(text),
  searchIn: list,
  searchArm: text,
  searchFailed: flag,
  searchIgnoreCase: flag,

  // The open task. `run`, or else `arm` and `seed`, is on the left, and `beside` is on the right.
  task: text,
  arm: text,
  seed: count,
  run: text,
  besideArm: text,
  beside: text,

  /** The candidate of a loop whose diff is open. */
  candidate: text,
};
type Key = keyof typeof FIELDS;
const KEYS = Object.keys(FIELDS) as Key[];

/** A missing key has its default. */
export type Address = { [Name in Key]?: ReturnType<(typeof FIELDS)[Name]['parse']> };

export function isContinuous(key: string): boolean {
  return KEYS.some((each) => each === key && FIELDS[each].isContinuous);
}

/** `ignored` has each parameter that is unknown or invalid, as `name=value`. */
export function parseAddress(fragment: string): { address: Address; ignored: string[] } {
  const parameters = new URLSearchParams(fragment.replace(/^#/, ''));
  const address: Address = Object.fromEntries(
    KEYS.flatMap((key) => {
      const value = parameters.has(key) ? FIELDS[key].parse(parameters.getAll(key)) : undefined;
      return value === undefined ? [] : [[key, value] as const];
    }),
  );
  const ignored = [...parameters]
    .filter(([name]) => !Object.hasOwn(address, name))
    .map(([name, value]) => (value ? `${name}=${value}` : name));
  return { address, ignored };
}

/** The fragment, with its `#`. Equal addresses give equal text. */
export function formatAddress(address: Address): string {
  const parameters = KEYS.flatMap((key) => {
    const value = address[key];
    if (value === undefined) return [];
    const values = typeof value === 'object' ? value : [value];
    return (values.length > 0 ? values : ['']).map((each) => [key, String(each)]);
  });
  return `#${new URLSearchParams(parameters).toString()}`;
}

/** Parsers for the values of flags, and options that several commands share. */
import { InvalidArgumentError, Option } from 'commander';

function numberParser(pattern: RegExp, expected: string) {
  return (value: string): number => {
    if (pattern.test(value) && Math.abs(Number(value)) <= Number.MAX_SAFE_INTEGER) {
      return Number(value);
    }
    throw new InvalidArgumentError(`Expected ${expected}.`);
  };
}
export const count = numberParser(/^\d+$/, 'a whole number from 0');
export const positiveInteger = numberParser(/^0*[1-9]\d*$/, 'a whole number from 1');
export const integer = numberParser(/^-?\d+$/, 'a whole number');
export const nonNegativeNumber = numberParser(/^\d*\.?\d+$/, 'a number, such as 0.5');
export const signedNumber = numberParser(/^-?\d*\.?\d+(e\d+)?$/, 'a number');
export const positiveNumber = numberParser(/^(?=.*[1-9])\d*\.?\d+$/, 'a number above 0');
export const margin = numberParser(
  /^(?=.*[1-9])0?\.\d+$/,
  'a share between 0 and 1, such as 0.05 for 5 points',
);

export function port(value: string): number {
  if (/^\d+$/.test(value) && Number(value) < 2 ** 16) return Number(value);
  throw new InvalidArgumentError('Expected a port from 0 to 65535.');
}

export function nonEmptyString(value: string): string {
  if (value.trim() !== '') return value;
  throw new InvalidArgumentError('It is empty.');
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function commaList(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(',').map((item) => nonEmptyString(item).trim())];
}

/** Parses `a=b` pairs. The flag may be repeated, or its pairs joined by commas. */
export function pairs(value: string, earlier: Record<string, string> = {}): Record<string, string> {
  const added = value.split(/,(?=[^,=]+=)/).map((pair) => {
    const at = pair.indexOf('=');
    if (at < 1) throw new InvalidArgumentError('Expected two names joined by =.');
    return [pair.slice(0, at), pair.slice(at + 1)] as const;
  });
  const all = [...Object.entries(earlier), ...added];
  const merged = Object.fromEntries(all);
  const repeated = all.find(([name, given]) => merged[name] !== given);
  if (repeated) throw new InvalidArgumentError(`${repeated[0]} is given two values.`);
  return merged;
}

export const waitOption = () =>
  new Option('--wait <seconds>', 'wait this long for another writer').argParser(nonNegativeNumber);

export const resultFormatOption = (what: string, ...moreFormats: string[]) =>
  new Option('--format <format>', `how to print ${what}`).choices([
    'text',
    'json',
    'markdown',
    ...moreFormats,
  ]);

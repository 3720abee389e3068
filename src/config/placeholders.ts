/**
 * Placeholders such as `{workspace}` in the arguments of a `wrap`. `{{name}}` is the escape for a
 * literal `{name}`.
 */
import { suggestion } from './fields.js';
import type { At, SweepFile } from './read.js';

const PLACEHOLDER = /\{\{(\w+)\}\}|(?<!\$)\{([A-Za-z_][\w-]*)\}/g;
const BUILT_IN = ['workspace', 'run', 'home', 'sweep', 'task', 'arm', 'seed'] as const;

export type PlaceholderValues = Record<(typeof BUILT_IN)[number], string>;

export function requirePlaceholders(
  file: SweepFile,
  at: At,
  wrap: readonly string[],
  task: { id: string; vars: Map<string, string> },
): void {
  const known = [...BUILT_IN, ...task.vars.keys()];
  for (const [, , name] of wrap.flatMap((word) => [...word.matchAll(PLACEHOLDER)])) {
    if (name === undefined || known.includes(name)) continue;
    throw file.problem(
      at,
      `its wrap has {${name}}, which task ${task.id} lacks; ${suggestion(name, known)}`,
      `Give the task vars: { ${name}: … }, or write {{${name}}} for the braces themselves.`,
    );
  }
}

/**
 * A wrap as far as it is known before a run. Each placeholder without a value becomes a variable
 * that is not set.
 */
export function fillKnownPlaceholders(
  wrap: readonly string[],
  builtIns: Partial<PlaceholderValues>,
  vars = new Map<string, string>(),
): string[] {
  const names = wrap.flatMap((word) => [...word.matchAll(PLACEHOLDER)]);
  const unknown = names.map(([, , name = '']) => [name, '${UNKNOWN}'] as const);
  return fillPlaceholders(wrap, builtIns, new Map([...unknown, ...vars]));
}

export function fillPlaceholders(
  wrap: readonly string[],
  builtIns: Partial<PlaceholderValues>,
  vars: Map<string, string>,
): string[] {
  const values = new Map([...vars, ...Object.entries(builtIns)]);
  return wrap.map((word) =>
    word.replace(PLACEHOLDER, (whole, literal?: string, name?: string) =>
      literal === undefined ? (values.get(name ?? '') ?? whole) : `{${literal}}`,
    ),
  );
}

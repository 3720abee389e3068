/**
 * Finds the options that were given and had no use. An option counts as used once it is read, so
 * code should read an option only where it applies.
 */

export const flagOf = (option: string) => `--${option.replace(/[A-Z]/g, '-$&').toLowerCase()}`;

/** Pass `watched` in place of `options`. `unusedFlags` then tells which of `names` nobody read. */
export function watchOptions<Options extends object>(
  options: Options,
  names: readonly (keyof Options & string)[],
) {
  const unread = new Set(names.filter((name) => (options[name] ?? false) !== false));
  const watched = { ...options };
  for (const name of unread) {
    Object.defineProperty(watched, name, {
      get() {
        unread.delete(name);
        return options[name];
      },
    });
  }
  return { watched, unusedFlags: () => [...unread].map(flagOf) };
}

import ignore from 'ignore';

/** Matches paths against patterns in the syntax of .gitignore. */
export function gitignoreMatcher(
  patterns: readonly string[],
): (path: string, isFolder?: boolean) => boolean {
  if (patterns.length === 0) return () => false;
  const rules = ignore({ ignorecase: false, allowRelativePaths: true });
  rules.add(patterns.map((pattern) => pattern.replace(/^(!?)\.\//, '$1/')));
  return (path, isFolder) => rules.ignores(isFolder ? `${path}/` : path);
}

/** Compares model names, which each provider and CLI spells in its own way. */

/** A provider's prefix or suffix, a context size such as `[1m]`, and `-latest`. */
const DECORATION = /^.*\/|^([a-z-]+\.)?anthropic\.|\[\w+\]$|-v\d+(:\d+$|(?=@))|[-:@]latest$/g;
const SNAPSHOT = /[-@](\d{4}-\d\d-\d\d|\d{8}|\d{3,4})$/;
const CLAUDE_FAMILY = /^(opus|sonnet|haiku)$/;

function parseName(name: string): { base: string; snapshot: string | undefined } {
  const plain = name.trim().toLowerCase().replace(DECORATION, '');
  return {
    // Version 4.5 is also written 4-5, and version 4 is also written 4-0.
    base: plain.replace(SNAPSHOT, '').replaceAll('.', '-').replace(/-0$/, ''),
    snapshot: SNAPSHOT.exec(plain)?.[1]?.replaceAll('-', ''),
  };
}

/** Whether `alias` is `base` without its version, as `sonnet` is for `claude-sonnet-4-5`. */
function lacksOnlyVersion(alias: string, base: string): boolean {
  return (
    alias.replace(/^claude-/, '') === base.replace(/^claude-|-\d+\b/g, '').replace(/^\d+-/, '')
  );
}

/** Whether two names can mean one model. Two snapshots of a model are different models. */
export function canBeSameModel(first: string, second: string): boolean {
  const [a, b] = [parseName(first), parseName(second)];
  if (a.snapshot && b.snapshot && a.snapshot !== b.snapshot) return false;
  return a.base === b.base || lacksOnlyVersion(a.base, b.base) || lacksOnlyVersion(b.base, a.base);
}

/**
 * Whether a CLI that was asked for `requested` may rightly start with `started`. A name such as
 * `default`, or a Bedrock ARN, does not say which model it stands for.
 */
export function canResolveTo(requested: string, started: string): boolean {
  const { base } = parseName(requested);
  const namesFamily = CLAUDE_FAMILY.test(base) && started.includes('claude');
  const isOpaque = requested.startsWith('arn:') || (/^[a-z]+$/.test(base) && !namesFamily);
  return isOpaque || canBeSameModel(requested, started);
}

/**
 * Redacts secrets before an event is hashed, because nothing can be removed from a ledger
 * afterwards.
 */
import { isObject } from './events.js';
import { sha256 } from './line.js';

export type Redact = (text: string) => string;

// Each pattern has a fixed prefix and a bounded length, which keeps matching linear.
const KEY_PATTERNS = [
  /sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,400}/,
  /sk-[A-Za-z0-9]{32,200}/,
  /gh[pousr]_[A-Za-z0-9]{36,255}/,
  /github_pat_\w{22,255}/,
  /glpat-[\w-]{20,100}/,
  /(?:AKIA|ASIA)[A-Z0-9]{16}/,
  /AIza[\w-]{35}/,
  /xox[abprs]-[A-Za-z0-9-]{10,200}/,
  /(?:hf|npm|gsk)_[A-Za-z0-9]{30,100}/,
  /eyJ[\w-]{10,500}\.eyJ[\w-]{10,4000}\.[\w-]{10,1000}/,
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[A-Za-z0-9+/=\s\\]{20,16000}-----END [A-Z ]{0,20}PRIVATE KEY-----/,
].map((pattern) => pattern.source);

// A key must start at a word boundary. An escape such as %3D, an escaped line feed or a colour code
// also counts as a boundary.
const KEY = new RegExp(
  String.raw`(?<=^|[^\w-]|\\[nrt]|%[0-9A-F]{2}|\[[\d;]{0,16}m)(?:${KEY_PATTERNS.join('|')})`,
  'g',
);
const KEY_PREFIXES =
  /sk-|gh[pousr]_|github_pat_|glpat-|A[KS]IA|AIza|xox|hf_|npm_|gsk_|eyJ|-----BEGIN/;
const SECRET_NAME =
  /(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)(?:_|$)|(?:APIKEY|TOKEN|SECRET|PASSWORD|PASSWD|(?:^|_)(?:PASS|PAT|AUTH))$/i;
const SURELY_SECRET_NAME = /(?:(?:API|ACCESS|SECRET|PRIVATE)_?KEY|TOKEN|SECRET|PASSWORD|PASSWD)$/i;
/** Tested before the rule for paths, because about one base64 key in 64 starts with a slash. */
const RANDOM_BASE64 = /^(?=.*[A-Z].*[A-Z].*[A-Z])(?=.*[a-z])[A-Za-z0-9+/]{32,200}={0,2}$/;
/** No key pattern matches anything shorter, either. */
const MIN_SECRET_LENGTH = 8;
const URL_PASSWORD = /^\w[\w+.-]{0,30}:\/\/[^\s:@/]*:([^\s@/]+)@/;
const PEM_BODY = /[A-Za-z0-9+/]{16,}={0,2}|[A-Za-z0-9+/]{1,15}={0,2}(?=\s*$)/g;

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

/**
 * Whether a value looks like a secret. Paths, numbers and plain words do not, because redacting
 * them would blank out ordinary text.
 */
function isSecretValue(value: string): boolean {
  if (value.length <= 202 && RANDOM_BASE64.test(value)) return true;
  if (/^[/~.]|^[\d.]+$/.test(value)) return false;
  return value.length >= 16 || (value.length >= MIN_SECRET_LENGTH && /\d/.test(value));
}

/**
 * Whether an environment variable is a credential, not a setting that affects a run.
 * `SORT_KEY=name` is a setting despite its name.
 */
export function isCredential(name: string, value?: string | null): boolean {
  return SURELY_SECRET_NAME.test(name) || (isSecretName(name) && isSecretValue(value ?? ''));
}

/**
 * The placeholder includes a digest of the key, so that names which contain different keys stay
 * distinct.
 */
function mask(secret: string): string {
  return `[redacted:${sha256(secret).slice(0, 6)}]`;
}

/** Every string by which a variable's secret may appear in output. */
function secretVariants(name: string, value: string): string[] {
  // Output is redacted one line at a time, so each line of a multi-line secret is treated as a
  // secret too.
  const parts = isSecretName(name)
    ? [value, ...value.split(/\r?\n/).map((line) => line.trim())]
    : [URL_PASSWORD.exec(value)?.[1] ?? ''];
  const secrets = parts.filter((part) => isSecretValue(part) && !/^-----[A-Z ]+-----$/.test(part));
  return [...new Set(secrets.flatMap((part) => [part, JSON.stringify(part).slice(1, -1)]))];
}

type Variables = Record<string, string | null | undefined>;

export interface Secret {
  name: string;
  form: string;
}

/** The values of the variables that are named like secrets, the longest first. */
export function secretsIn(...environments: Variables[]): Secret[] {
  return environments
    .flatMap((environment) => Object.entries(environment))
    .flatMap(([name, value]) => secretVariants(name, value ?? '').map((form) => ({ name, form })))
    .sort((a, b) => b.form.length - a.form.length);
}

/**
 * Returns a function that redacts well-known key formats, and the secrets in these environments.
 */
export function redactor(...environments: Variables[]): Redact {
  const secrets = secretsIn(...environments);
  return (text) => {
    if (text.length < MIN_SECRET_LENGTH) return text;
    // Patterns are applied first, so that a key gets the same placeholder whether or not it is in
    // the environment.
    let redacted = KEY_PREFIXES.test(text) ? text.replace(KEY, mask) : text;
    for (const { name, form } of secrets) {
      if (redacted.includes(form)) redacted = redacted.replaceAll(form, () => `[redacted:${name}]`);
    }
    return redacted;
  };
}

/**
 * Returns a stateful redactor for the successive lines of one stream, which also redacts a private
 * key that spans several lines.
 */
export function lineRedactor(redact: Redact): Redact {
  let inKey = false;
  return (line) => {
    const text = redact(line);
    // A private key's body is short lines of base64, possibly with a prefix. Any other line ends
    // the key.
    inKey &&= text.length < 200 && !text.includes('-----END ');
    if (inKey) {
      const masked = text.replace(PEM_BODY, '[redacted]');
      inKey = /[A-Za-z0-9+/]{16}|^\s*$|^(Proc-Type|DEK-Info):/.test(text);
      return inKey || /^\S*$/.test(text.trim()) ? masked : text;
    }
    inKey =
      text.includes('PRIVATE KEY-----') && /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s*$/.test(text);
    return text;
  };
}

/** Whether `redactValue` would change anything. Finding out is much cheaper than making its copy. */
export function holdsSecret(value: unknown, redact: Redact): boolean {
  if (typeof value === 'string') return redact(value) !== value;
  if (Array.isArray(value)) return value.some((item) => holdsSecret(item, redact));
  if (!isObject(value)) return false;
  for (const key in value) if (redact(key) !== key || holdsSecret(value[key], redact)) return true;
  return false;
}

/** Redacts every string of a JSON value, keys included. */
export function redactValue<Value>(value: Value, redact: Redact): Value {
  if (typeof value === 'string') return redact(value) as Value;
  if (Array.isArray(value)) return value.map((item: unknown) => redactValue(item, redact)) as Value;
  if (!isObject(value)) return value;
  const fields = Object.entries(value).map(([key, item]) => [
    redact(key),
    redactValue(item, redact),
  ]);
  return Object.fromEntries(fields) as Value;
}

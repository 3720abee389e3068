/** The `sandbox` key of a sweep file. docs/guides/running.md#the-sandbox says what it does. */
import * as z from 'zod/mini';
import { flag, oneOf, oneOrMany, path, preprocess, strictMapping } from './fields.js';

const ROLES = ['setup', 'agent', 'graders'] as const;

export type SandboxRole = (typeof ROLES)[number];

/** Reads `true` and `false` as `on` and `off`, and leaves any other value as it is. */
function expandFlag(on: unknown, off: unknown) {
  return (value: unknown) => {
    const { success, data } = flag.safeParse(value);
    return success ? (data ? on : off) : value;
  };
}

const options = strictMapping({
  read: z.optional(oneOrMany(path)),
  write: z.optional(oneOrMany(path)),
  network: z.optional(preprocess(expandFlag(ROLES, []), oneOrMany(oneOf(ROLES)), flag)),
  overlay: z.optional(flag),
});

const isMapping = (value: unknown) => value === null || value instanceof Map;

export const sandboxSchema = preprocess(
  expandFlag(new Map(), null),
  z.pipe(z.custom(isMapping, 'expected true, false, or keys and values'), z.nullable(options)),
  flag,
);

interface HasSandbox {
  config: { sandbox?: z.output<typeof sandboxSchema> };
}

/** The sandbox's settings with their defaults filled in, or undefined if there is no sandbox. */
export function sandboxOf({ config: { sandbox } }: HasSandbox) {
  if (!sandbox) return undefined;
  const { read = [], write = [], network = ROLES, overlay = true } = sandbox;
  return { read, write, overlay, offline: ROLES.filter((role) => !network.includes(role)) };
}

/** What the digest of a setup, an arm or a grader covers: all that can change the result. */
export function sandboxIdentity(file: HasSandbox, role: SandboxRole) {
  const sandbox = sandboxOf(file);
  return (
    sandbox && {
      read: sandbox.read.toSorted(),
      write: sandbox.write.toSorted(),
      isOffline: sandbox.offline.includes(role),
    }
  );
}

/** The keys that say how an agent is launched, which a sweep, an arm and a judge all take. */
import * as z from 'zod/mini';
import { optional } from 'zod/mini';
import { AGENTS } from '../../projections/agents/index.js';
import {
  anyText,
  argv,
  mapOf,
  oneOf,
  oneOrMany,
  path,
  preprocess,
  strictMapping,
  word,
  words,
  wrap,
} from './fields.js';

const AGENT_NAMES = AGENTS.map(({ name }) => name);
export const variable = anyText.check(z.regex(/^[^=\0]+$/, 'is no name for a variable'));

const agentKind = oneOf([...AGENT_NAMES, 'command']);
const agentKeys = strictMapping({
  kind: optional(agentKind),
  model: optional(path),
  argv: optional(argv),
  stream: optional(oneOf(['text', ...AGENT_NAMES])),
});
/** `agent: claude` is shorthand for `agent: { kind: claude }`. */
const agent = preprocess(
  (value) => (typeof value === 'string' ? { kind: value } : value),
  agentKeys,
  agentKind,
);

/** At the top of the file these keys apply to every arm, and an arm may override them. */
export const sharedArmKeys = {
  agent: optional(agent),
  args: optional(words),
  env: optional(mapOf(z.nullable(word), variable)),
  connection: optional(oneOrMany(variable)),
  wrap: optional(wrap),
  home: optional(oneOf(['inherit', 'throwaway'])),
  auth: optional(oneOf(['inherit', 'login'])),
};

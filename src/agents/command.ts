import { isObject } from '../../ledgers/events/events.js';
import { amount, fields, text } from '../../projections/agents/fields.js';
import { parseEpochSeconds } from '../../projections/agents/subagents.js';
import type { Driver } from './driver.js';

/**
 * The driver for an arbitrary program. Nothing is known about the program, so it is not inspected
 * and gets no flags.
 */
export const command: Driver = {
  kind: 'command',
  rulesFiles: [],
  skillFolders: ['.agents/skills'],
  costCappedBy: 'runner',
  apiKeys: () => [],
  populateHome: () => [],
  inspect: ({ model = null }) => Promise.resolve({ version: null, model, login: null }),

  unsupportedOption({ plugins, mcp, declared }) {
    const why = 'pass it what it needs in args or env, and list the files under inputs';
    if (plugins.length > 0) return { field: 'plugins', why };
    if (mcp.size > 0) return { field: 'mcp', why };
    return declared.auth === 'login'
      ? { field: 'auth', why: 'its key is unknown here; unset that in env, with null' }
      : null;
  },

  detectLoadFailure(_, { json }) {
    const { type, usd = null, tokens = {}, ...rest } = fields(json);
    if (type !== 'replay.usage' && type !== 'replay.worker') return null;
    const isAmount = (value: unknown) => value === null || amount(value) !== null;
    const isValidUsage =
      isAmount(usd) &&
      (tokens === null || isObject(tokens)) &&
      Object.values(fields(tokens)).every(isAmount);
    if (!isValidUsage) {
      return `its ${type} line needs usd as a number from 0, and tokens as an object of such numbers`;
    }
    const isTimestamp = (value: unknown) =>
      (value ?? null) === null || parseEpochSeconds(value) !== null;
    const isValidSubagent =
      Boolean(text(rest.label)) &&
      [rest.startedAt, rest.endedAt].every(isTimestamp) &&
      typeof (rest.patch ?? '') === 'string';
    return type === 'replay.usage' || isValidSubagent
      ? null
      : 'its replay.worker line needs a label, any patch as text, and any startedAt and endedAt as dates';
  },

  launch: ({ instructions }, { model, usdPerRun }) => ({
    args: [],
    env: { REPLAY_MODEL: model, REPLAY_USD_PER_RUN: usdPerRun?.toString() ?? null },
    preamble: instructions === null ? undefined : `${instructions}\n\n`,
  }),
};

import { acp } from './acp.js';
import { claude } from './claude.js';
import { codex } from './codex.js';
import { command } from './command.js';
import type { Driver } from './driver.js';
import { gemini } from './gemini.js';
import { opencode } from './opencode.js';

export const DRIVERS: readonly Driver[] = [claude, codex, opencode, gemini, acp];

export function driverOf(kind: string): Driver {
  return DRIVERS.find((driver) => driver.kind === kind) ?? command;
}

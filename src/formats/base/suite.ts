/**
 * Types for converting another harness's suite, with that harness's flags, into the equivalent
 * sweep file.
 */
import { isAbsolute, relative, resolve } from 'node:path';
import * as z from 'zod/mini';
import { count, name, positive } from '../../../ledgers/events/fields.js';
import type { OptionSchemas } from '../../../replay/check-options.js';
import type { ParsedYaml } from '../../config/yaml.js';

export interface SuiteFlags {
  model?: string;
  timeout?: number;
  budget?: number;
  failFast?: number;
  seeds?: number;
  arms?: string[];
  tasks?: string[];
  limit?: number;
  host?: 'claude' | 'codex';
  fixtures?: string;
  inject?: Record<string, string>;
  target?: string;
  task?: string;
  expect?: string[];
  agent?: string;
  out?: string;
  sanitize?: boolean;
  allowLeaks?: boolean;
}

export const SUITE_FLAG_SCHEMAS: OptionSchemas<SuiteFlags> = {
  model: name,
  timeout: z.number().check(z.positive()),
  budget: z.number(),
  failFast: count,
  seeds: positive,
  arms: z.array(name).check(z.minLength(1)),
  tasks: z.array(name).check(z.minLength(1)),
  limit: count,
  host: z.enum(['claude', 'codex']),
  fixtures: name,
  inject: z.record(z.string(), z.string()),
  target: name,
  task: name,
  expect: z.array(z.string()),
  agent: name,
  out: name,
  sanitize: z.boolean(),
  allowLeaks: z.boolean(),
};

export interface ConversionRequest {
  /** The suite's file. Null for a single task that is given by flags. */
  source: { path: string; yaml: ParsedYaml } | null;
  flags: SuiteFlags;
  /** The folder that the sweep file's paths are relative to. */
  folder: string;
  /**
   * Only `run` needs every file to exist. A dry run (`look`) leaves out the files that are missing.
   */
  purpose: 'run' | 'look' | 'init' | 'rescore';
  warn: (message: string) => void;
}

export interface ConvertedSuite {
  sweep: Record<string, unknown>;
  /**
   * What the other tool's own files record about a sweep. Used to export to those files, and to
   * check results that are adopted from them.
   */
  facts: Record<string, unknown>;
}

export interface SuiteKind {
  kind: string;
  /** The flags that apply to this kind of suite. */
  acceptedFlags: (keyof SuiteFlags)[];
  /** Task keys that only this kind of suite has, by which a file is recognised. */
  markerKeys: string[];
  convert: (conversion: ConversionRequest) => ConvertedSuite;
}

/**
 * Converts a path that the user gave into one relative to the sweep file's folder. An absolute path
 * stays as it is.
 */
export function pathFrom(folder: string, path: string): string {
  return isAbsolute(path) ? path : relative(folder, resolve(path)) || '.';
}

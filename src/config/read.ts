import { dirname, resolve } from 'node:path';
import type { ReplayError } from '../../ledgers/errors.js';
import type { EventData } from '../../ledgers/events/events.js';
import { sweepSchema, type SweepConfig } from './schema.js';
import { DOCS_HINT, parseWithSchema, problemAt, type KeyPath, type ParsedYaml } from './yaml.js';

export type { KeyPath as At };

export interface SweepFile {
  /** The path as the user gave it. */
  path: string;
  /** The folder that paths in the file are relative to. */
  folder: string;
  config: SweepConfig;
  problem: (at: KeyPath, what: string, hint?: string) => ReplayError;
  /** Set if the file was converted from another tool's suite. */
  suite?: EventData<'sweep.planned'>['suite'];
  /** The YAML value that `config` was parsed from, without comments and anchors. */
  source?: ParsedYaml['value'];
  /** For a loop's file, the repository that the loop improves, as written. */
  repo?: string;
  /** True on a fleet coordinator, which need not have the credentials that its workers have. */
  runsOnFleet?: boolean;
  /** The placebo arms whose earlier runs had no stand-ins for files, and which must stay so. */
  placebosWithoutFiles?: readonly string[];
  /**
   * Set on a fleet worker: the sweep's folder on the coordinator, and a map from paths as written
   * in the file to the worker's copies.
   */
  origin?: { folder: string; copies: ReadonlyMap<string, string> };
}

export function sweepFileOf(path: string, yaml: ParsedYaml): SweepFile {
  return {
    path,
    folder: dirname(resolve(path)),
    config: parseWithSchema(yaml, sweepSchema, DOCS_HINT),
    source: yaml.value,
    problem: (at, what, hint) => problemAt(yaml, at, what, hint),
  };
}

/**
 * The data that the page receives. The page and the command always have the same version, so this
 * protocol is not public.
 */
import type { Entry, EventData } from '../../../ledgers/events/events.js';
import type { Turn } from '../../../projections/agents/agent.js';
import type { ReportOptions } from '../../../projections/report/report.js';
import type { Place } from '../../../projections/search/query.js';
import type { Observed } from '../../../projections/sweep/sweep-status.js';

export interface ChainState {
  entries: number;
  head: string;
  tornBytes: number;
  damage: string | null;
  warnings: string[];
  observed: Observed;
}

export interface Update {
  /** Forget all earlier entries. */
  reset?: boolean;
  entries: Entry[];
  /**
   * Present only in the update that brings the page up to date. Null while the ledger does not
   * exist.
   */
  chain?: ChainState | null;
}

/** The large parts of a run, which are loaded when the user opens the run. */
export interface RunDetail {
  prompt: string | null;
  answer: string | null;
  transcript: Turn[];
  stderr: string[];
  outside: NonNullable<EventData<'run.finished'>['outside']> | null;
  /** Pairs of a scoring and its checks. */
  checks: [string, NonNullable<EventData<'verdict'>['checks']>][];
  /** What the graders printed, for each scoring. */
  graderOutputs: { scoring: string; grader: string; text: string }[];
  /** Null where no workspace was stored. */
  diff: { path: string; change: string; lines: string[] }[] | null;
  /** Notes on what is missing or was truncated. */
  notes: string[];
  /** The places of a search whose text is not all here. */
  cut: Place[];
}

/** Each string is deflated JSON in base64. */
export interface Snapshot {
  /** An `Update`. */
  update: string;
  /** Pairs of a task and its packed list of [run id, RunDetail]. */
  details: [string, string][];
  /** Pairs of a candidate and its packed `CandidateDiff`. */
  candidateDiffs: [string, string][];
}

/** What a loop's candidate changed in its parent. `note` says what is missing or was cut. */
export interface CandidateDiff {
  files: NonNullable<RunDetail['diff']>;
  note: string | null;
}

export interface BootData {
  options: ReportOptions;
  /** Absent from a live page. */
  snapshot?: Snapshot;
}

/** The library's public API. Every export is a compatibility promise, so the list is kept short. */
export { ReplayError, type ErrorCode } from '../ledgers/errors.js';
export type { Entry, Status } from '../ledgers/events.js';
export { verify, type Verified } from '../ledgers/verify.js';

export { checkpoint, type Checkpoint } from '../projections/checkpoint.js';
export { cost, type Cost } from '../projections/cost.js';
export { deadRoute, type DeadRoutes } from '../projections/dead-route.js';
export { defineProjection, type Projection } from '../projections/projection.js';
export { report, type ReportOptions } from '../projections/report.js';
export type { Report } from '../projections/report/types.js';
export { rollout, type RolloutLine } from '../projections/rollout.js';
export { runs, type RunRow } from '../projections/runs.js';
export { staircase, type StaircaseRow } from '../projections/staircase.js';

export { follow } from '../replay/follow.js';
export { replay, type ReplayOptions } from '../replay/replay.js';

export { importFiles, type ImportOptions, type ImportSummary } from './import/import.js';
export type { Acknowledgement, Ledger } from './record/ledger.js';
export { openLedger } from './record/recorder.js';
export type { Result } from './record/result.js';

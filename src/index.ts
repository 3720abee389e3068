/** The library's public API. Every export is a compatibility promise, so the list is kept short. */
export { ReplayError, type ErrorCode } from '../ledgers/errors.js';
export type { Entry, Status } from '../ledgers/events/events.js';
export { verify, type Verified } from '../ledgers/reading/verify.js';

export { checkpoint, type Checkpoint } from '../projections/checkpoint.js';
export { cost, type Cost } from '../projections/cost.js';
export { deadRoute, type DeadRoutes } from '../projections/dead-route.js';
export { failures, type Failures } from '../projections/failures.js';
export { defineProjection, type Projection } from '../projections/base/projection.js';
export { report, type ReportOptions } from '../projections/report/report.js';
export type { Report } from '../projections/report/types.js';
export { rollout, type RolloutLine } from '../projections/rollout/rollout.js';
export { runs, type RunRow } from '../projections/runs.js';
export { staircase, type StaircaseRow } from '../projections/evolve/staircase.js';

export { follow } from '../replay/follow.js';
export { project, type ProjectOptions } from '../replay/project.js';
export { replay, type ReplayOptions } from '../replay/replay.js';

export { exportLedger, type ExportOptions } from './formats/export-ledger.js';
export { importFiles, type ImportOptions, type ImportSummary } from './formats/import-files.js';
export type { Acknowledgement, Ledger } from './record/ledger.js';
export { openLedger } from './record/recorder.js';
export type { Result } from './record/result.js';
export { runSweep, type RunOptions } from './run-sweep.js';
export { audit } from './runner/audit.js';
export { rescore, type RescoreOptions } from './runner/rescore/rescore-ledger.js';

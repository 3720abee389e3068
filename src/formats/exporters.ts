import { abBench } from './ab-bench/export.js';
import { atif } from './atif/export.js';
import type { Exporter } from './base/exporter.js';
import { harnessKit } from './harness-kit/export.js';
import { junit } from './junit/export.js';
import { tangleCost } from './tangle/export-cost.js';
import { staircase } from './tangle/export-staircase.js';

export const EXPORTERS: readonly Exporter[] = [
  abBench,
  harnessKit,
  tangleCost,
  staircase,
  atif,
  junit,
];

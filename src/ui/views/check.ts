/** The document that `replay check` prints. */
import { plural } from '../../../projections/base/format.js';
import { aside, type Block } from '../text/document.js';
import { formatCost } from './answer.js';

export interface TaskOutcome {
  task: string;
  ok: boolean;
  reason: string;
  warnings: string[];
  /** The names of the tests of its `tests` graders, by how they did without and with the solution. */
  failToPass: string[];
  passToPass: string[];
  flaky: string[];
  failing: string[];
}

export interface SweepCheck {
  ok: boolean;
  tasks: TaskOutcome[];
  /** What the check's calls of model judges cost. */
  judgeUsd: number | null;
  judgeUsdComplete: boolean;
}

export function checkDocument({ tasks, judgeUsd, judgeUsdComplete }: SweepCheck): Block[] {
  const bad = tasks.filter(({ ok }) => !ok).length;
  const all = plural(tasks.length, 'task');
  const lines = tasks.flatMap(({ task, ok, reason, warnings }) => [
    `  ${ok ? 'ok  ' : 'FAIL'}  ${task}`,
    ...[reason, ...warnings].flatMap((text) => text.split('\n')).map((line) => `        ${line}`),
  ]);
  return [
    {
      kind: 'answer',
      text: bad > 0 ? `${bad} of ${all} failed the check.` : `${all} passed the check.`,
    },
    { kind: 'verbatim', text: lines.join('\n') },
    ...(judgeUsd ? [aside(`Judges cost ${formatCost(judgeUsd, judgeUsdComplete) ?? ''}.`)] : []),
  ];
}

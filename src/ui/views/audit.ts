/** A sweep's audit on one screen. */
import type { EventData } from '../../../ledgers/events/events.js';
import type { SweepAudit, UnscoredRun } from '../../../projections/audit.js';
import { groupBy, unique } from '../../../projections/base/collections.js';
import {
  formatDuration,
  formatInteger,
  formatList,
  formatUsd,
  plural,
} from '../../../projections/base/format.js';
import type { RemainingWork } from '../../../projections/schedule/remaining-work.js';
import { describeAmendment } from '../../../projections/sweep/amendments.js';
import { isEarlyStop } from '../../../projections/sweep/looks.js';
import { describeSetAside } from '../../../projections/sweep/set-aside.js';
import { cellName } from '../../../projections/sweep/sweep.js';
import { aside, figure, ifKnown, section, table, text, type Block } from '../text/document.js';
import { formatCost } from './answer.js';

export interface Audit extends SweepAudit {
  head: string;
  entries: number;
  chain: { holds: boolean; problem: string | null; tornBytes: number };
  lastEntryAt: string | null;
  /** `alive` is null if the runner is on another machine. */
  runner: { alive: boolean | null; host: string; pid: number } | null;
}

const MAX_GROUPS = 8;
const MAX_REASON = 160;
const STOP_DESCRIPTIONS: Partial<Record<string, string>> = {
  decided: 'the answer was known',
  futility: 'for futility, which does not show that the arms are equal',
  quota: 'the provider refused',
  blocked: 'nothing that is left can run',
  budget: 'the budget allows no more',
  failures: 'some cells keep failing',
  guard: 'a guard tripped',
  premises: 'a task is not what its graders assume',
  signal: 'it was interrupted',
  failed: 'the runner could not go on',
};

/** The flags to leave out, to run the rest of a sweep that stopped early for this reason. */
export function stoppingFlags(reason: string): string {
  return reason === 'futility' ? '--stop-for-futility' : '--stop-when-decided';
}

export function describeStop({ reason, detail }: EventData<'sweep.stopped'>): string {
  return [STOP_DESCRIPTIONS[reason] ?? reason, detail].filter(Boolean).join('; ');
}

export function describeForecast(
  { run, grade, usd, seconds }: RemainingWork,
  first: string[] = [],
): string {
  const steps = [
    ...first,
    ...(grade > 0 ? [`grade ${plural(grade, 'finished run')}`] : []),
    ...(run > 0 ? [`run ${plural(run, 'cell')}`] : []),
  ];
  const estimate = [usd !== null && formatUsd(usd), seconds && formatDuration(seconds)]
    .filter(Boolean)
    .join(' and ');
  const unknown = usd === null ? ', at a cost that no run has shown yet' : '';
  return steps.length === 0
    ? 'launch nothing'
    : formatList(steps) + (run === 0 ? '' : `${estimate && `, for about ${estimate}`}${unknown}`);
}

function headline({ name, stopped, runner, lastEntryAt, cells, chain }: Audit): string {
  const [sweep, last] = [name ?? 'The sweep', lastEntryAt ?? 'an unknown time'];
  const runnerLabel = runner ? `pid ${runner.pid} on ${runner.host}` : '';
  if (stopped?.reason === 'finished') {
    const part = cells.done < cells.planned ? ' the cells that were asked for' : '';
    return `${sweep} finished${part} at ${stopped.at}.${stopped.detail ? ` ${stopped.detail}.` : ''}`;
  }
  if (stopped) return `${sweep} stopped early at ${stopped.at}: ${describeStop(stopped)}`;
  if (runner?.alive) {
    return `${sweep} is running, as ${runnerLabel}. Its last entry is from ${last}.`;
  }
  if (!chain.holds) {
    return `${sweep} can be read up to ${last}; how it ended lies beyond the damage.`;
  }
  if (runner?.alive === null) {
    return `${sweep} was last heard from at ${last}. Its runner, ${runnerLabel}, cannot be seen from here.`;
  }
  if (runner) {
    return `${sweep} was killed: its runner is gone and recorded no stop. Its last entry is from ${last}.`;
  }
  return `${sweep} was not run by \`replay run\`. Its last entry is from ${last}.`;
}

function chainLine({ chain, entries }: Audit): string {
  const verified = plural(entries, 'entry verifies', 'entries verify');
  if (!chain.holds) {
    return `broken, and all of this is about the part before: ${chain.problem ?? ''}`;
  }
  return `holds, ${verified}${chain.tornBytes > 0 ? `; a torn tail of ${plural(chain.tornBytes, 'byte')} will be set aside` : ''}`;
}

function moneyLine({
  usd,
  complete,
  bases,
  lost,
  unknownCharges,
  committedUsd,
  budgetUsd,
}: Audit['money']): string {
  const spent =
    usd === null
      ? 'no amount is known'
      : `${formatCost(usd, complete) ?? ''} spent${bases.length > 0 ? ` (${formatList(bases)})` : ''}`;
  return [
    spent,
    ...(lost.runs > 0
      ? [
          `${formatCost(lost.usd, lost.complete) ?? 'an unknown amount'} lost to ${plural(lost.runs, 'failed run')}`,
        ]
      : []),
    ...(unknownCharges > 0 ? [`${plural(unknownCharges, 'charge')} unknown or incomplete`] : []),
    ...(budgetUsd === null
      ? []
      : [`${formatUsd(committedUsd)} counts against the budget of ${formatUsd(budgetUsd)}`]),
  ].join('; ');
}

function resumeBlocks({ resume, runner, chain, stopped }: Audit): Block[] {
  if (!resume) return [];
  if (stopped && isEarlyStop(stopped.reason)) {
    const rest = `Without ${stoppingFlags(stopped.reason)}, a resume will ${describeForecast(resume)}.`;
    return [{ kind: 'paragraph', text: rest }];
  }
  const first = [
    ...(resume.collect > 0 ? [`collect ${plural(resume.collect, 'run')} from workers`] : []),
    ...(resume.store ? [`store ${plural(resume.store, 'kept workspace')}`] : []),
    ...(resume.reconcile > 0 ? [`close ${plural(resume.reconcile, 'orphan')}`] : []),
    ...(resume.preflight > 0 ? [`preflight ${plural(resume.preflight, 'arm')}`] : []),
  ];
  const steps = (before: string[]) => {
    const isIdle = before.length + resume.run + resume.grade === 0;
    return [
      ...(isIdle && resume.loop ? [] : [describeForecast(resume, before)]),
      ...(resume.loop ? [resume.loop] : []),
    ].join(', and then ');
  };
  const lead = runner?.alive
    ? `Its ledger takes no second runner. It has still to ${steps(first.slice(0, Number(resume.collect > 0)))}`
    : `${chain.holds ? 'A' : '`replay repair --salvage` keeps what lies beyond the damage too. Without that part, a'} resume will ${steps(first)}`;
  const budget = resume.overBudget && !runner?.alive ? ` First, though: ${resume.overBudget}.` : '';
  const showsCommand =
    resume.command !== null &&
    !runner?.alive &&
    (first.length + resume.run + resume.grade > 0 || resume.loop !== null);
  return [
    { kind: 'paragraph', text: `${lead}.${budget}` },
    ...(showsCommand ? [{ kind: 'verbatim', text: `  ${resume.command ?? ''}` } as const] : []),
  ];
}

function unscoredBlocks({ unscored, runner }: Audit): Block[] {
  const statusOf = ({ status, next }: UnscoredRun) =>
    status ?? (runner?.alive === false && next !== 'collect' ? 'orphan' : 'in flight');
  const groups = [
    ...groupBy(unscored, (run) => [run.status, run.next, run.reason].join('\0')).values(),
  ]
    .flatMap(([first, ...rest]) =>
      first
        ? {
            ...first,
            cells: [first, ...rest].map(
              (run) =>
                (run.phase === 'run' ? cellName(run) : `${run.phase} of ${run.arm}`) +
                (run.worker ? ` on ${run.worker}` : ''),
            ),
          }
        : [],
    )
    .sort((a, b) => Number(a.next === 'superseded') - Number(b.next === 'superseded'));
  const more = groups.slice(MAX_GROUPS).flatMap(({ cells }) => cells).length;
  return section('Unscored runs', [
    ...table(groups.slice(0, MAX_GROUPS), [
      figure('runs', ({ cells }) => formatInteger(cells.length)),
      text('status', statusOf),
      text('cells', ({ cells }) => formatList(unique(cells), 2)),
      text(
        'reason',
        ({ reason }) =>
          reason && (reason.length > MAX_REASON ? `${reason.slice(0, MAX_REASON)}…` : reason),
      ),
      text('next', ({ next, status }) => (status === null && runner?.alive ? 'running' : next)),
    ]),
    ...(more > 0 ? [aside(`--format json lists the other ${formatInteger(more)}.`)] : []),
  ]);
}

function workerBlocks({ workers }: Audit): Block[] {
  if (workers.length === 0) return [];
  return section(
    'Workers',
    table(workers, [
      text('worker', ({ worker }) => worker),
      figure('runs', ({ runs }) => formatInteger(runs)),
      figure('in flight', ({ inFlight }) => formatInteger(inFlight)),
      figure('gradings', ({ gradings }) => formatInteger(gradings)),
      figure('leases lost', ({ expired }) => formatInteger(expired)),
      figure('fenced', ({ fenced }) => formatInteger(fenced)),
      figure('cost', ({ usd }) => ifKnown(usd, formatUsd)),
    ]),
  );
}

export function auditDocument(audit: Audit): Block[] {
  const { cells, runner, blockedRoutes, blockedArms, stopped } = audit;
  const blockages = [
    ...blockedRoutes.map(
      ({ route, reason, resetsAt }) =>
        `route ${route}: ${reason ?? ''}${resetsAt ? ` (resets at ${resetsAt})` : ''}`,
    ),
    ...blockedArms.map(({ arm, reason }) => `arm ${arm}: ${reason}`),
  ];
  const liveness = !runner
    ? 'none'
    : runner.alive === null
      ? 'unknown'
      : runner.alive
        ? 'alive'
        : 'not alive';
  const items = [
    `Chain: ${chainLine(audit)}`,
    ...(audit.repairs ?? []).map(({ message }) => `Repaired: ${message}`),
    `Runner: ${liveness}`,
    `Cells: ${formatInteger(cells.done)} of ${formatInteger(cells.planned)} done (${formatInteger(cells.scored)} scored), ${formatInteger(cells.inFlight)} in flight, ${formatInteger(cells.pending)} left`,
    ...(audit.retiredArms ? [`Retired early: ${formatList(audit.retiredArms)}`] : []),
    `Money: ${moneyLine(audit.money)}`,
    ...blockages
      .filter((blockage) => !stopped?.detail?.includes(blockage))
      .map((blockage) => `Blocked: ${blockage}`),
    ...audit.workers.flatMap(({ worker, setAside = [] }) =>
      setAside.map((each) => `Worker ${worker} is ${describeSetAside(each)}`),
    ),
    ...audit.tripped.map(
      ({ detail }) =>
        `Guard: nothing runs until this is undone or --acknowledge is given: ${detail}`,
    ),
    ...(audit.amendments ?? []).map((each) => `Amended: ${describeAmendment(each)}`),
    ...audit.unfinishedScorings.map(
      (scoring) => `Rescore: ${scoring} is unfinished; repeat the command to go on`,
    ),
  ];
  return [
    { kind: 'answer', text: headline(audit) },
    { kind: 'list', items },
    ...unscoredBlocks(audit),
    ...workerBlocks(audit),
    ...resumeBlocks(audit),
    { kind: 'paragraph', text: `Head ${audit.head}` },
  ];
}

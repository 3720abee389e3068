/** A sweep's audit on one screen. */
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
import type { Status } from '../../../projections/sweep/sweep-status.js';
import { cellName } from '../../../projections/sweep/sweep.js';
import { aside, figure, ifKnown, section, table, text, type Block } from '../text/document.js';
import { formatCost } from './answer.js';
import { describeOpenRuns, resumeAdvice, statusSentence } from './status.js';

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

/** The flags to leave out, to run the rest of a sweep that stopped early for this reason. */
export function stoppingFlags(reason: string): string {
  return reason === 'futility' ? '--stop-for-futility' : '--stop-when-decided';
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

function headline({ name, status: [newest], lastEntryAt }: Audit): string {
  const last = newest.stop?.at
    ? ''
    : ` The last entry is from ${lastEntryAt ?? 'an unknown time'}.`;
  return statusSentence(newest, name) + last;
}

/** The latest runner's command is not shown with its status, but at the end with its forecast. */
function hasOwnCommand({ work, resume }: Status, audit: Audit): boolean {
  return work === 'rescore' || (resume !== null && resume !== audit.resume?.command);
}

function commandBlocks(audit: Audit): Block[] {
  const { status } = audit;
  return status
    .filter((each) => hasOwnCommand(each, audit))
    .flatMap((each): Block[] => {
      const advice = resumeAdvice(each);
      if (advice === null) return [];
      const lead = each === status[0] ? '' : `${statusSentence(each)} `;
      return [
        { kind: 'paragraph', text: lead + advice },
        ...(each.resume ? [{ kind: 'verbatim', text: `  ${each.resume}` } as const] : []),
      ];
    });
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
  const { cells, runner, blockedRoutes, blockedArms, stopped, status } = audit;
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
  const openRuns = describeOpenRuns({ ...cells, inFlight: cells.inFlight - cells.cutOff });
  const items = [
    `Chain: ${chainLine(audit)}`,
    ...(audit.repairs ?? []).map(({ message }) => `Repaired: ${message}`),
    `Runner: ${liveness}`,
    ...status
      .slice(1)
      .filter((each) => !hasOwnCommand(each, audit))
      .map((each) => statusSentence(each)),
    `Cells: ${formatInteger(cells.done)} of ${formatInteger(cells.planned)} done (${formatInteger(cells.scored)} scored), ${openRuns.join(', ') || '0 in flight'}, ${formatInteger(cells.pending)} left`,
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
    ...audit.unfinishedScorings
      .filter((scoring) => !status.some(({ runs, subject }) => runs && subject === scoring))
      .map((scoring) => `Rescore: ${scoring} was left unfinished`),
  ];
  return [
    { kind: 'answer', text: headline(audit) },
    ...commandBlocks(audit),
    { kind: 'list', items },
    ...unscoredBlocks(audit),
    ...workerBlocks(audit),
    ...resumeBlocks(audit),
    { kind: 'paragraph', text: `Head ${audit.head}` },
  ];
}

/** What repairs of the ledger mean for its sweep: money that was cut off, and results that are back. */
import { DAMAGE_CUT, SALVAGE, type EventData } from '../../ledgers/events/events.js';
import { formatList, formatUsd, plural } from '../base/format.js';
import { usdOf } from './spend.js';
import { AGENT_CHARGE, isFinal, needsRun, type Charge, type Sweep } from './sweep.js';

export type Repair = EventData<'ledger.repaired'>;
type CutCharge = NonNullable<Repair['charges']>[number];
type Loss = NonNullable<Repair['lost']>[number];

const CUT_PHASE = 'cut off';
const MAX_NAMED = 5;

/** The key in `otherCharges` of a charge that was cut off. */
export function cutChargeKey(run: string, name = AGENT_CHARGE): string {
  return `${CUT_PHASE} ${run} ${name}`;
}

function chargeOf({ reservedUsd = null, reservedTokens, receipt = null }: CutCharge): Charge {
  return { phase: CUT_PHASE, reservedUsd, reservedTokens, receipt };
}

/** A resume after a cut may have begun a cell again, and been stopped, before its result came back. */
function preferRestoredResults({ runs, scoring }: Sweep): void {
  for (const run of runs.values()) {
    const latest = run.cell?.run;
    const isUnfinished = !isFinal(latest?.end?.status) && needsRun(latest, scoring);
    if (run.cell && isUnfinished && !needsRun(run, scoring)) run.cell.run = run;
  }
}

export function foldRepair(sweep: Sweep, repair: Repair): void {
  if (repair.kind !== DAMAGE_CUT && repair.kind !== SALVAGE) return;
  sweep.repairs = [...sweep.repairs, repair];
  if (repair.restored?.length) preferRestoredResults(sweep);
  for (const cut of repair.charges ?? []) {
    const own = cut.name === AGENT_CHARGE ? sweep.runs.get(cut.run ?? '')?.charges : undefined;
    if (own) own.set(cut.name, { ...chargeOf(cut), phase: own.get(cut.name)?.phase });
    else sweep.otherCharges.set(cutChargeKey(cut.run ?? repair.sha256, cut.name), chargeOf(cut));
  }
}

/** Such as "92 finished runs and $46.00 of spend". Null for a cut by a version that did not count. */
export function describeCutWork({ runs, charges }: Repair): string | null {
  if (runs === undefined) return null;
  const { usd, complete } = usdOf((charges ?? []).map(chargeOf));
  const spend = usd === null ? 'an unknown amount' : (complete ? '' : 'at least ') + formatUsd(usd);
  return `${plural(runs, 'finished run')} and ${spend} of spend`;
}

export function describeContradiction({ contradicted }: Repair): string[] {
  return contradicted === undefined
    ? []
    : [
        `Line ${contradicted} was kept, but may have been edited: the line after it names another hash. A salvage leaves it out.`,
      ];
}

export function describeLoss({ line, why, type, run }: Loss): string {
  if (why === 'missing') return `what is missing before line ${line}`;
  const what = [type, run && `of run ${run}`].filter(Boolean).join(' ');
  return `line ${line} (${what && `${what}, `}${why})`;
}

export function describeRepair(repair: Repair): string {
  const { kind, line, file, lost = [], corrected = [], restored = [] } = repair;
  if (kind === DAMAGE_CUT) {
    const work = describeCutWork(repair);
    return [
      work
        ? `A repair cut this ledger off at line ${line}, with ${work}, which budgets still count.`
        : `A repair by an earlier version cut this ledger off at line ${line}. Budgets do not count what it cut.`,
      `\`replay repair --salvage\` brings back what it can from ${file}.`,
      ...describeContradiction(repair),
    ].join(' ');
  }
  const steps = [
    ...(restored.length > 0 ? ['restored what an earlier repair cut off'] : []),
    ...(corrected.length > 0
      ? [`undid a changed byte in ${plural(corrected.length, 'line')}`]
      : []),
    `lost ${lost.length > 0 ? formatList(lost.map(describeLoss), MAX_NAMED) : 'nothing'}`,
  ];
  return `This ledger was repaired by a salvage, which ${formatList(steps)}. The file as it was is ${file}.`;
}

/** What to say before a resume pays for the runs that a salvage would bring back. */
export function cutWarnings({ repairs }: Sweep): string[] {
  return repairs.filter(({ kind, runs }) => kind === DAMAGE_CUT && runs !== 0).map(describeRepair);
}

/** A repair for an audit, with the sum of its charges in place of each one. */
export function repairSummary(repair: Repair) {
  const { charges, formerHashes: _, ...rest } = repair;
  const usd = charges && usdOf(charges.map(chargeOf)).usd;
  return { ...rest, usd, message: describeRepair(repair) };
}

/** Whether a salvage lost a line of this run's output, so that the rest would give wrong figures. */
export function hasLostOutput({ repairs }: Sweep, id: string): boolean {
  return repairs.some(({ lost = [] }) =>
    lost.some(({ type, run }) => type === 'stream.event' && run === id),
  );
}

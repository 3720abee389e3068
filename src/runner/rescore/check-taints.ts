/** Checks the stored tool calls of a run whose runner was too old to look for taints. */
import { dirname, join } from 'node:path';
import type { EventData } from '../../../ledgers/events/events.js';
import { callsIn } from '../../../projections/agents/agent.js';
import { runUnderScoring } from '../../../projections/sweep/scoring-view.js';
import { AGENT_CHARGE, streamOf, type Run, type Taint } from '../../../projections/sweep/sweep.js';
import { declaredArm } from '../../config/arms.js';
import { childEnvironment } from '../../system/processes/capture.js';
import type { RunnerContext } from '../context/context.js';
import { readStoredOutput } from '../context/stored-output.js';
import { pathsOfArm, taintsOfCalls } from '../guards/taints.js';

type Remeasurement = Omit<EventData<'run.remeasured'>, 'scoring'>;

/** A correction round builds on the rounds before it, so it has their taints too. */
async function findStoredTaints(
  context: RunnerContext,
  run: Run,
  declaredStream: string | null | undefined,
): Promise<Taint[] | undefined> {
  const { local, ledger } = context;
  const { start, end, follows } = run;
  const inherited = follows && (await findStoredTaints(context, follows, declaredStream));
  if (inherited ?? end?.taintsChecked) return inherited;
  const stream = declaredStream ?? streamOf(run);
  if (!start.workspace || stream === 'text') return undefined;

  const declared = local.file.config.arms.has(start.arm) && declaredArm(local.file, start.arm);
  const { reading } = await readStoredOutput(ledger, run, stream);
  // The wrap cannot be asked what it hid at the time, so a call that failed counts as kept out.
  const isWrapped = declared && declared.wrap.length > 0;
  const calls = callsIn(reading.transcript).filter(({ failed }) => !(isWrapped && failed));
  const hasOwnHome = declared && declared.home === 'throwaway';
  const env = childEnvironment(declared ? Object.fromEntries(declared.env) : {}, {
    ...(hasOwnHome && { HOME: join(dirname(start.workspace), 'home') }),
    REPLAY_SWEEP_DIR: local.file.folder,
    REPLAY_TASK: start.task,
    REPLAY_ARM: start.arm,
  });
  return taintsOfCalls(context, calls, {
    cwd: start.workspace,
    env,
    armPaths: declared ? pathsOfArm({ local, declared }) : [],
    wereVisible: () => Promise.resolve(true),
  });
}

/**
 * Adds the result of the check to what a scoring records of the run. Of a clean run it is recorded
 * only if the run read outside its workspace, since the report asks about no other.
 */
export async function withTaints(
  context: RunnerContext,
  run: Run,
  from: string,
  measured: Remeasurement | null | undefined,
): Promise<Remeasurement | null | undefined> {
  const { start, end, cell } = run;
  if (!end || !cell || !start.runner || end.taints || (end.taintsChecked && !run.follows)) {
    return measured;
  }
  const taints =
    runUnderScoring(run, from).end?.taints ??
    (await findStoredTaints(context, run, measured?.stream));
  if (!taints && (end.taintsChecked ?? !end.outside?.reads.length)) return measured;
  return {
    stream: start.agent?.stream,
    receipt: run.charges.get(AGENT_CHARGE)?.receipt ?? {},
    ...measured,
    end: { status: end.status, ...measured?.end, taints, taintsChecked: true },
  };
}

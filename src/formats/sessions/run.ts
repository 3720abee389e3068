/** Converts a session, which is a thread with its subagents, into a run. */
import { differenceBy } from 'es-toolkit';
import { callsIn, type Turn } from '../../../projections/agents/agent.js';
import { countOf } from '../../../projections/base/collections.js';
import { plural } from '../../../projections/base/format.js';
import { sum } from '../../../projections/statistics/summary.js';
import { recordOf } from '../../record/result.js';
import type { ImportedRun, ReadOptions } from '../base/importer.js';
import { shortDigest } from '../base/settings.js';
import { withTranscript } from '../base/transcript.js';
import { distinctCalls, type Thread } from './thread.js';

export interface Session extends Thread {
  subagents: Session[];
}

const threadsOf = (session: Session): Session[] => [
  session,
  ...session.subagents.flatMap(threadsOf),
];

/** A subagent's turns go before the first tool result that names it, or else at the end. */
function turnsOf({ turns, subagents }: Session): Turn[] {
  const before = new Map<number, Turn[]>();
  for (const subagent of subagents) {
    const name = subagent.id.split('/').at(-1) ?? '';
    const at = turns.findIndex((turn) => turn.role === 'tool' && turn.text.includes(name));
    const all = turnsOf(subagent);
    // A side question or a compaction may start with a copy of the conversation.
    const added =
      subagent.purpose === 'task' ? all : differenceBy(all, turns, (turn) => JSON.stringify(turn));
    const own = added.map((turn) => ({ ...turn, subagent: true }));
    before.set(at, [...(before.get(at) ?? []), ...own]);
  }
  return [
    ...turns.flatMap((turn, at) => [...(before.get(at) ?? []), turn]),
    ...(before.get(-1) ?? []),
  ];
}

export function runOf(agent: string, session: Session, options: ReadOptions & { arm?: string }) {
  const { id, file, ending, models, version, wallSeconds } = session;
  const threads = threadsOf(session);
  const warnings = threads.flatMap((thread) => thread.warnings);
  const found = (among: readonly Thread[], wanted: Thread['purpose']) =>
    countOf(among, ({ purpose }) => purpose === wanted);
  const missing = sum(
    threads.map((each) => Math.max(0, each.subagentCount - found(each.subagents, 'task'))),
  );
  const uncounted = sum(threads.map((each) => each.compactionCount)) - found(threads, 'compaction');
  if (uncounted > 0) {
    warnings.push(
      `the tokens are a lower bound, since ${agent} kept no count for ${plural(uncounted, 'compaction')}`,
    );
  }
  if (missing > 0) {
    warnings.push(
      `no file was found for ${plural(missing, 'subagent')}, so the tokens are a lower bound; import the folder that holds them all`,
    );
  }
  if (session.parentId !== null) {
    warnings.push(
      `it is a subagent of ${session.parentId}, whose file is not among those imported`,
    );
  }
  const isCompleted = ending.status === 'completed';
  if (options.verdict && !isCompleted) {
    warnings.push(`the run ended as ${ending.status}, so it stays unscored in spite of --verdict`);
  }

  const turns = turnsOf(session);
  const prompt = turns[0]?.role === 'user' && !turns[0].subagent ? turns[0].text : null;
  const record = recordOf({
    task: options.task ?? id,
    arm: options.arm ?? agent,
    seed: options.seed,
    prompt,
    ...ending,
    pass: options.verdict && isCompleted ? options.verdict === 'pass' : null,
    wallSeconds,
    toolCalls: callsIn(session.turns.filter((turn) => !turn.subagent)).length,
  });
  const calls = distinctCalls(threads.flatMap((thread) => thread.calls));
  const run: ImportedRun = {
    ...record,
    start: { ...record.start, agent: { kind: agent, model: models[0], version } },
    end: {
      ...record.end,
      ...(models.length > 0 && { models }),
      ...(!isCompleted && { answer: null }),
    },
    file,
    id: `${agent}-session:${id}`,
    calls: {
      all: calls.map((call) => ({ ...call, id: shortDigest([agent, call.id]) })),
      isComplete: isCompleted && missing === 0 && uncounted <= 0,
    },
  };
  return { run: withTranscript(run, prompt === null ? turns : turns.slice(1)), warnings };
}

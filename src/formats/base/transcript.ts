import type { Turn } from '../../../projections/agents/agent.js';
import { measuresOf } from '../../../projections/agents/conduct/measures.js';
import { TURNS, turnsReader } from '../../../projections/agents/turns.js';
import type { ImportedRun } from './importer.js';

/**
 * Adds a transcript to a run, along with the answer, tool-call count and measures derived from the
 * transcript.
 */
export function withTranscript(run: ImportedRun, turns: readonly Turn[]): ImportedRun {
  if (turns.length === 0) return run;
  const reader = turnsReader();
  for (const turn of turns) reader.stdout(turn);
  const reading = reader.finish(null);
  return {
    ...run,
    start: { ...run.start, agent: { ...run.start.agent, stream: TURNS } },
    end: {
      answer: reading.answer,
      toolCalls: reading.toolCalls,
      measures: measuresOf(reading),
      ...run.end,
    },
    output: turns.map((turn, n) => ({ fd: 1, n, bytes: Buffer.from(JSON.stringify(turn)) })),
  };
}

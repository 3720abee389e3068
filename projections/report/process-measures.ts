/**
 * A cell's process measures, such as tool calls and steps. Counts are summed over its correction
 * rounds, and measures of the final state come from the last round.
 */
import { compareText, countOf } from '../base/collections.js';
import { median, sum } from '../statistics/summary.js';
import { isFinal, type Run } from '../sweep/sweep.js';
import { sumOrNull, type CellOutcome, type MetricReader } from './outcomes.js';
import type { ArmReport, ProcessName } from './types.js';

function sumOverRounds(read: (run: Run) => number | null | undefined): MetricReader {
  return ({ rounds }) => sumOrNull(rounds, read);
}

const PROCESS_READERS: Record<ProcessName, MetricReader> = {
  toolCalls: sumOverRounds(
    ({ end }) => end?.measures?.tools && sum(Object.values(end.measures.tools)),
  ),
  reads: sumOverRounds(({ end }) => end?.measures?.reads),
  narrowReads: sumOverRounds(({ end }) => end?.measures?.narrowReads),
  searches: sumOverRounds(({ end }) => end?.measures?.searches),
  steps: sumOverRounds(({ end }) => end?.measures?.steps),
  contextTokens: ({ contextTokens }) => contextTokens,
  finalContext: ({ end }) => end.measures?.finalContext ?? null,
  filesChanged: ({ end }) => end.measures?.filesChanged ?? null,
  linesChanged: ({ end }) => end.measures?.linesChanged ?? null,
};

function toolCallReader(tool: string): MetricReader {
  return sumOverRounds(({ end }) => {
    const tools = end?.measures?.tools;
    return tools && (Object.hasOwn(tools, tool) ? tools[tool] : 0);
  });
}

export interface ProcessReaders {
  process: [string, MetricReader][];
  tools: [string, MetricReader][];
}

/** Readers with the same names read the same values. */
export function namesOfReaders({ process, tools }: ProcessReaders): string[][] {
  return [process, tools].map((readers) => readers.map(([name]) => name));
}

/** A reader for each process measure and tool, or none if no outcome has measures. */
export function processReadersOf(outcomes: readonly CellOutcome[]): ProcessReaders {
  if (!outcomes.some(({ end }) => end.measures)) return { process: [], tools: [] };
  const names = new Set<string>();
  for (const { end, rounds } of outcomes) {
    for (const run of end.measures ? rounds : []) {
      for (const tool of Object.keys(run.end?.measures?.tools ?? {})) names.add(tool);
    }
  }
  const general = Object.entries(PROCESS_READERS);
  const all = [
    ...general,
    ...[...names].sort(compareText).map((tool) => [tool, toolCallReader(tool)] as const),
  ];
  // Each value is read for its arm and again for every comparison, so it is kept on the outcome.
  const valuesOf = (outcome: CellOutcome) =>
    isFinal(outcome.end.status) ? all.map(([, read]) => read(outcome)) : [];
  const cachedReaders = all.map(([name], index): [string, MetricReader] => [
    name,
    (outcome) => (outcome.processValues ??= valuesOf(outcome))[index],
  ]);
  return {
    process: cachedReaders.slice(0, general.length),
    tools: cachedReaders.slice(general.length),
  };
}

export function armProcessSummary(
  valuesOf: (read: MetricReader) => Float64Array,
  { process: measures, tools }: ProcessReaders,
): Pick<ArmReport, 'process' | 'tools'> {
  const summariseCalls = (calls: Float64Array) =>
    calls.length > 0
      ? {
          calls: sum(calls),
          median: median(calls),
          usedIn: countOf(calls, Boolean),
          cells: calls.length,
        }
      : null;
  return {
    process: Object.fromEntries(measures.map(([name, read]) => [name, median(valuesOf(read))])),
    tools: Object.fromEntries(tools.map(([name, read]) => [name, summariseCalls(valuesOf(read))])),
  };
}

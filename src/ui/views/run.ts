/** The document that `replay show` prints for one run. */
import type { Turn } from '../../../projections/agents/agent.js';
import { deniedToolsIn } from '../../../projections/agents/conduct/measures.js';
import {
  formatBytes,
  formatDuration,
  formatInteger,
  formatList,
  plural,
} from '../../../projections/base/format.js';
import { runRowOf } from '../../../projections/runs.js';
import { graderOutputsOf } from '../../../projections/sweep/grader-outputs.js';
import { cellName, isOwnCharge, verdictOf, type Run } from '../../../projections/sweep/sweep.js';
import { omittedResultsNote } from '../../../replay/run-texts.js';
import { aside, section, table, text, type Block } from '../text/document.js';
import { formatCost } from './answer.js';

interface RunContent {
  prompt: string | null;
  answer: string | null;
  transcript: Turn[];
  resultsLeftOut: number;
  /** Only the last lines of stderr. */
  stderr: string[];
  changes: { path: string; change: string }[] | null;
}

const MAX_CHANGES = 40;
const MAX_CHECKS = 100;

export function runDetails(run: Run, scoring: string, content: RunContent) {
  const agentCharge = [...run.charges.values()].find((charge) => isOwnCharge(run, charge));
  const graderOutputs = graderOutputsOf(run, scoring);
  // Appended runs, and those of early versions, have no such measure.
  const denied = deniedToolsIn(content.transcript) ?? run.end?.measures?.denied;
  return {
    ...runRowOf(run, scoring),
    route: run.route,
    agent: { ...run.start.agent, model: run.end?.model ?? run.start.agent?.model },
    ...(run.end?.models && { models: run.end.models }),
    ...(verdictOf(run, scoring)?.scoreOnly && { scoreOnly: true }),
    ...(denied && { denied }),
    exitCode: run.end?.exitCode ?? null,
    basis: agentCharge?.receipt?.basis ?? null,
    checks: verdictOf(run, scoring)?.checks ?? [],
    ...(graderOutputs.length > 0 && { graderOutputs }),
    ...content,
  };
}

/** Indents the content, and omits its middle lines if it is longer than `maxLines`. */
function excerpt(content: string, maxLines: number, indent = '  '): string {
  const lines = content
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => (line.length > 2000 ? `${line.slice(0, 2000)}…` : line));
  const half = maxLines / 2;
  const shown =
    lines.length > maxLines + 1
      ? [
          ...lines.slice(0, half),
          `[${plural(lines.length - maxLines, 'more line')}]`,
          ...lines.slice(-half),
        ]
      : lines;
  return shown.map((line) => indent + line).join('\n');
}

function turnLines(turn: Turn): string[] {
  const prefix = turn.subagent ? '  subagent ' : '  ';
  if (turn.role === 'tool') return turn.text ? [excerpt(turn.text, 10, '    | ')] : [];
  if (turn.role === 'user') return [excerpt(turn.text, 10, `${prefix}user: `)];
  return [
    ...(turn.reasoning ? [excerpt(turn.reasoning, 10, `${prefix}thinks: `)] : []),
    ...(turn.text ? [excerpt(turn.text, 200, prefix)] : []),
    ...turn.calls.map(({ name, input, denied }) =>
      excerpt(
        `${denied ? '[denied] ' : ''}${name} ${JSON.stringify(input ?? {})}`,
        2,
        `${prefix}> `,
      ),
    ),
  ];
}

function verbatim(heading: string, content: string): Block[] {
  return section(heading, content.trim() === '' ? [] : [{ kind: 'verbatim', text: content }]);
}

export function runDocument(run: ReturnType<typeof runDetails>): Block[] {
  const { agent, tokens, changes, checks, pass, score } = run;
  const shownScore = score === null ? '' : Number(score.toFixed(3));
  const verdict =
    pass === null
      ? 'unscored'
      : run.scoreOnly
        ? `scored ${shownScore}`
        : `${pass ? 'passed' : 'failed'}${score === Number(pass) ? '' : ` with score ${shownScore}`}`;
  const title =
    run.phase === 'run'
      ? `${cellName(run)}, attempt ${run.attempt}${run.round > 0 ? `, correction round ${run.round}` : ''}`
      : `${run.phase} of ${run.arm}`;
  const usageFacts = [
    run.wallSeconds !== null && formatDuration(run.wallSeconds),
    `${formatCost(run.usd, run.usdComplete) ?? 'unknown cost'}${run.basis ? ` (${run.basis})` : ''}`,
    tokens?.total &&
      `${run.tokensComplete ? '' : 'at least '}${formatInteger(tokens.total)} tokens`,
    run.toolCalls !== null && plural(run.toolCalls, 'tool call'),
    run.exitCode !== null && `exit code ${run.exitCode}`,
  ];
  const agentFacts = [
    [agent.kind, agent.version].filter(Boolean).join(' '),
    agent.model,
    run.models?.some((model) => model !== agent.model) &&
      `answered by ${run.models.join(' then ')}`,
    agent.login && `login ${agent.login}`,
    `route ${run.route}`,
    run.worker && `worker ${run.worker}`,
  ];
  const deniedTools = Object.entries(run.denied ?? {}).map(
    ([tool, count]) => `${tool} (${plural(count, 'call')})`,
  );
  const transcriptText =
    run.transcript.length > 0
      ? run.transcript.flatMap(turnLines).join('\n')
      : excerpt(run.answer ?? '', 200);
  const printedBytes = run.graderOutputs?.reduce((sum, { bytes }) => sum + bytes, 0);
  // A test suite may have hundreds of checks that passed and have nothing more to say.
  const listedChecks = checks.filter(
    ({ pass, reason }, index) => !pass || reason || index < MAX_CHECKS,
  );
  const unlisted = checks.length - listedChecks.length;
  const more = (changes?.length ?? 0) - MAX_CHANGES;
  return [
    {
      kind: 'answer',
      text: `Run ${run.run} (${title}): ${run.status ?? 'in flight'}, ${verdict}.`,
    },
    {
      kind: 'list',
      items: [
        run.amendment ? `Amended: ${run.amendment}` : '',
        run.reason ?? '',
        agentFacts.filter(Boolean).join(', '),
        usageFacts.filter(Boolean).join(', '),
        deniedTools.length > 0 ? `Denied tools: ${formatList(deniedTools)}` : '',
      ].filter(Boolean),
    },
    ...verbatim('Prompt', excerpt(run.prompt ?? '', 60)),
    ...verbatim('Transcript', transcriptText),
    ...(run.resultsLeftOut > 0 ? [aside(omittedResultsNote(run.resultsLeftOut))] : []),
    ...verbatim('Standard error', excerpt(run.stderr.join('\n'), 20)),
    ...verbatim(
      'Outside the workspace',
      [
        ...(run.outside?.writes ?? []).map((path) => `  write  ${path}`),
        ...(run.outside?.reads ?? []).map((path) => `  read   ${path}`),
      ].join('\n'),
    ),
    ...section('Changes', [
      ...(changes?.length === 0 ? [aside('  none')] : []),
      ...table(changes?.slice(0, MAX_CHANGES) ?? [], [
        text('change', ({ change }) => change),
        text('path', ({ path }) => path),
      ]),
      ...(more > 0 ? [aside(`--format json lists the other ${formatInteger(more)}.`)] : []),
    ]),
    ...verbatim(
      'Checks',
      listedChecks
        .map(
          ({ name, pass, reason }) =>
            `  ${pass ? 'pass' : 'FAIL'}  ${name}${reason ? `\n${excerpt(reason, 20, '        ')}` : ''}`,
        )
        .concat(
          unlisted > 0
            ? `  pass  ${plural(unlisted, 'more check')}, which --format json lists`
            : [],
        )
        .join('\n'),
    ),
    ...(printedBytes
      ? [
          aside(
            `Its graders printed ${formatBytes(printedBytes)}, which --grader-output shows whole.`,
          ),
        ]
      : []),
  ];
}

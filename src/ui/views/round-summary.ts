import {
  formatDuration,
  formatInteger,
  formatList,
  formatUsd,
  plural,
} from '../../../projections/base/format.js';
import { roundSummary, type RoundSummary } from '../../../projections/evolve/round-summary.js';
import { cellName } from '../../../projections/sweep/sweep.js';
import { aside, figure, ifKnown, section, table, text, type Block } from '../text/document.js';
import { formatCost } from './answer.js';
import type { View } from './index.js';
import { certificationSentence } from './staircase.js';
import { unfinishedLoop } from './status.js';

const MAX_CELLS = 100;

function loopBlocks({ loop, generations, holdouts }: RoundSummary): Block[] {
  if (!loop) return [];
  const { base, digests, seats, analyst } = loop;
  const shots = generations.flatMap(({ seats, ...generation }) =>
    seats.map((seat) => ({ ...generation, ...seat })),
  );
  return [
    {
      kind: 'list',
      items: [
        `Base: ${base.ref}, at ${base.commit}`,
        `Public tasks: ${formatList(loop.public)}`,
        `Private tasks: ${formatList(loop.private)}`,
        `Digests: ${Object.entries(digests)
          .map(([name, digest]) => `${name} ${digest.replace(/([0-9a-f]{12})[0-9a-f]{52}/, '$1')}`)
          .join(', ')}`,
        ...holdouts.map(certificationSentence),
      ],
    },
    ...section(
      'Seats',
      table(
        [...seats, ...(analyst ? [analyst] : [])],
        [
          text('seat', ({ name, merge }) => (merge ? `${name} (merges)` : name)),
          text('agent', ({ agent }) => [agent.kind, agent.version].filter(Boolean).join(' ')),
          text('model', ({ agent }) => agent.model ?? null),
          text('login', ({ agent }) => agent.login ?? null),
          text('without', ({ stripped = [] }) =>
            stripped.length > 0 ? formatList(stripped, 4) : null,
          ),
        ],
      ),
    ),
    ...section(
      'Generations',
      table(shots, [
        figure('generation', ({ generation }) => formatInteger(generation)),
        text('parent', ({ parent }) => parent),
        text('frontier', ({ frontier }) => (frontier.length > 0 ? formatList(frontier) : null)),
        text('seat', ({ seat }) => seat),
        figure('shots', ({ shots }) => formatInteger(shots)),
        figure('verdict', ({ verdict }) => verdict ?? 'no candidate'),
      ]),
    ),
  ];
}

function roundSummaryDocument(summary: RoundSummary): Block[] {
  const { name, winner, generations, cells, spend, head, loop } = summary;
  const selected = winner
    ? `${winner.candidate} is selected${winner.commit ? `, commit ${winner.commit}` : ''}`
    : 'no candidate is accepted';
  const teams = cells.filter(({ workers }) => workers > 0);
  return [
    {
      kind: 'answer',
      text: `${name ?? 'The sweep'}: ${loop ? `after ${plural(generations.length, 'generation')}, ` : ''}${selected}.`,
    },
    ...loopBlocks(summary),
    ...section(
      'Spend',
      table(spend, [
        text('phase', ({ phase }) => phase),
        text('channel', ({ channel }) => channel),
        figure('runs', ({ runs }) => formatInteger(runs)),
        figure('cost', ({ usd, complete }) => formatCost(usd, complete) ?? 'unknown'),
      ]),
    ),
    ...section(
      'Cells with workers',
      table(teams.slice(0, MAX_CELLS), [
        text('cell', cellName),
        figure('workers', ({ workers }) => formatInteger(workers)),
        figure('at once', ({ concurrency }) => ifKnown(concurrency, formatInteger)),
        figure('time', ({ wallSeconds }) => ifKnown(wallSeconds, formatDuration)),
        figure('idle', ({ idleSeconds }) => ifKnown(idleSeconds, formatDuration)),
        ...(['supervisor', 'workers', 'judge'] as const).map((role) =>
          figure(`${role} $`, ({ usd }: (typeof teams)[number]) => ifKnown(usd[role], formatUsd)),
        ),
      ]),
    ),
    aside(
      `${teams.length === 0 ? 'No run reported workers. ' : ''}--format json or csv has each of the ${plural(cells.length, 'cell')}.`,
    ),
    { kind: 'paragraph', text: `Head ${head}` },
  ];
}

export const view: View<RoundSummary> = {
  flags: ['scoring'],
  projection: roundSummary,
  lead: unfinishedLoop,
  document: roundSummaryDocument,
  rows: ({ cells }) => cells,
};

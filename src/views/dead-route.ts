import { countOf } from '../../projections/collections.js';
import { deadRoute, type DeadRoutes } from '../../projections/dead-route.js';
import { plural, formatInteger } from '../../projections/words.js';
import { figure, table, text, type Block } from '../render/document.js';
import type { View } from './index.js';

function deadRouteDocument({ head, routes, blockedArms }: DeadRoutes): Block[] {
  const blocked = countOf(routes, (route) => route.blocked);
  return [
    {
      kind: 'answer',
      text: `${formatInteger(blocked)} of ${plural(routes.length, 'route')} blocked.`,
    },
    ...table(routes, [
      text('route', ({ route }) => route),
      figure('runs', ({ runs }) => formatInteger(runs)),
      figure('streak', ({ streak }) => formatInteger(streak)),
      text('state', (route) => (route.blocked ? 'blocked' : 'open')),
      text('reason', ({ reason }) => reason),
      text('resets', ({ resetsAt }) => resetsAt),
    ]),
    ...table(blockedArms, [
      text('blocked arm', ({ arm }) => arm),
      text('reason', ({ reason }) => reason),
    ]),
    { kind: 'paragraph', text: `Head ${head}` },
  ];
}

export const view: View<DeadRoutes> = {
  flags: [],
  projection: deadRoute,
  document: deadRouteDocument,
  rows: ({ routes }) => routes,
};

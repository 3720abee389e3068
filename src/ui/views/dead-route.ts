import { countOf } from '../../../projections/base/collections.js';
import { formatInteger, plural } from '../../../projections/base/format.js';
import { deadRoute, type DeadRoutes } from '../../../projections/dead-route.js';
import { figure, table, text, type Block } from '../text/document.js';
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

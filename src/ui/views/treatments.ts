/** What the report says of each arm's skills and MCP servers. */
import { formatInteger, plural } from '../../../projections/base/format.js';
import { kindName, NEVER_USED } from '../../../projections/report/treatments.js';
import type { Note, Report } from '../../../projections/report/types.js';
import { aside, figure, table, text, type Block } from '../text/document.js';

const MAX_ROWS = 40;

/** These go ahead of the answer, because they change what the answer is about. */
export function neverUsedMessages({ notes }: Report): string[] {
  return notes.filter(({ code }) => code === NEVER_USED).map(({ message }) => message);
}

export function neverUsedBlocks(report: Report): Block[] {
  return neverUsedMessages(report).map((message) => ({ kind: 'paragraph', text: message }));
}

export function withoutNeverUsed(notes: readonly Note[]): Note[] {
  return notes.filter(({ code }) => code !== NEVER_USED);
}

export function treatmentsTable({ arms }: Report): Block[] {
  const rows = arms.flatMap(({ arm, treatments }) => treatments.map((each) => ({ arm, ...each })));
  const countIfAny = (count: number) => (count > 0 ? formatInteger(count) : null);
  return [
    ...table(rows.slice(0, MAX_ROWS), [
      text('arm', ({ arm }) => arm),
      text('has', ({ kind, name }) => `${kindName(kind)} ${name}`),
      figure('used in', ({ usedIn, runs }) =>
        usedIn === null ? 'unknown' : `${formatInteger(usedIn)} of ${plural(runs, 'run')}`,
      ),
      figure('failed to load', ({ failedIn }) => countIfAny(failedIn)),
      figure('not shown', ({ unknownIn }) => countIfAny(unknownIn)),
    ]),
    ...(rows.length > MAX_ROWS
      ? [aside(`--format json lists the other ${formatInteger(rows.length - MAX_ROWS)}.`)]
      : []),
  ];
}

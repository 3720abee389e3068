/**
 * Chooses a view from a projection's name and flags, and renders it, for `replay` and `replay
 * tail`.
 */
import { badInput } from '../../../ledgers/errors.js';
import { formatList } from '../../../projections/base/format.js';
import type { ReportOptions } from '../../../projections/report/report.js';
import type { Block } from '../../ui/text/document.js';
import { toTerminal } from '../../ui/text/terminal.js';
import { VIEWS, type Flag, type View } from '../../ui/views/index.js';
import { print, wantsColour } from '../terminal/output.js';

export type Format = 'text' | 'json' | 'markdown' | 'csv' | 'html';

export interface ProjectFlags extends ReportOptions {
  project: string;
  format?: Format;
  until?: number;
}

async function loadView(name: string, options: ReportOptions): Promise<View> {
  const builtIn = Object.hasOwn(VIEWS, name) ? VIEWS[name] : undefined;
  if (builtIn) return (await builtIn()).view;
  if (!/[/\\]|\.[cm]?js$/.test(name)) {
    throw badInput(
      `there is no projection "${name}"`,
      `The built-in ones are ${formatList(Object.keys(VIEWS))}; your own is a path, such as ./mine.js.`,
    );
  }
  return (await import('../../ui/views/custom.js')).loadCustomView(name, options);
}

export async function chooseView({ project, format, until: _, ...options }: ProjectFlags) {
  const view = await loadView(project, options);
  const ignored = (Object.keys(options) as Flag[]).find((flag) => !view.flags.includes(flag));
  if (ignored) throw badInput(`--${ignored} does not apply to ${project}`, 'Leave it out.');

  const formats: Format[] = [
    ...(view.document ? (['text', 'markdown', 'html'] as const) : []),
    'json',
  ];
  if (view.rows) formats.push('csv');
  if (format && !formats.includes(format)) {
    throw badInput(`${project} has no ${format} format`, `It has ${formatList(formats)}.`);
  }
  return {
    view,
    projection: view.projection(options),
    format: format ?? (view.document ? 'text' : 'json'),
  };
}

interface RenderOptions {
  indent?: number;
  columns?: number;
  isCompact?: boolean;
  ledger?: string;
  /** What goes above the document. */
  lead?: Block[];
}

export async function render(
  view: View,
  result: unknown,
  format: Format,
  { indent = 2, columns, isCompact, ledger, lead = [] }: RenderOptions = {},
): Promise<string> {
  switch (format) {
    case 'json':
      return result === undefined
        ? ''
        : `${view.json?.(result, indent > 0) ?? JSON.stringify(result, null, indent)}\n`;
    case 'csv':
      return (await import('../../ui/text/csv.js')).toCsv(view.rows?.(result) ?? []);
    case 'markdown':
      return (await import('../../ui/text/markdown.js')).toMarkdown([
        ...lead,
        ...(view.document?.(result, ledger) ?? []),
      ]);
    default:
      return toTerminal(
        [
          ...lead,
          ...((isCompact && view.compactDocument?.(result)) ||
            (view.document?.(result, ledger) ?? [])),
        ],
        wantsColour(),
        columns,
      );
  }
}

export async function printView(
  view: View,
  result: unknown,
  format: Format = 'text',
  ledger?: string,
) {
  if (!view.lines || format !== 'json') {
    return print(await render(view, result, format, { ledger }));
  }
  const { jsonLine } = await import('../../system/json-lines.js');
  for (const row of result as unknown[]) await print(jsonLine(row));
}

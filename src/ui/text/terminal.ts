/** Lays out a document in 100 columns, or in the terminal's width if that is smaller. */
import { createColors } from 'picocolors';
import type { Block, TableColumn } from './document.js';
import { printable, printableLines } from './printable.js';
import { loadTextLayout, type TextLayout } from './text-layout.js';

const MAX_WIDTH = 100;
const MIN_WIDTH = 40;
const GAP = '  ';
const MIN_COLUMN_WIDTH = 8;

interface Table {
  columns: TableColumn[];
  rows: string[][];
}

/** Shrinks the widest text column until the table fits. Names are wrapped, never truncated. */
function fitColumnWidths(
  columns: TableColumn[],
  rows: string[][],
  { widthOf }: TextLayout,
  maxWidth: number,
): number[] {
  const widths = columns.map((_, index) =>
    rows.reduce(
      (widest, row) => Math.min(maxWidth, Math.max(widest, widthOf(row[index] ?? ''))),
      0,
    ),
  );
  const canShrink = (index: number) =>
    columns[index]?.kind === 'text' && (widths[index] ?? 0) > MIN_COLUMN_WIDTH;
  while (widths.reduce((total, width) => total + width + GAP.length, -GAP.length) > maxWidth) {
    const anyCanShrink = widths.some((_, index) => canShrink(index));
    const shrinkableWidths = widths.map((width, index) =>
      canShrink(index) || !anyCanShrink ? width : 0,
    );
    const widest = shrinkableWidths.indexOf(Math.max(...shrinkableWidths));
    widths[widest] = (widths[widest] ?? 0) - 1;
  }
  return widths;
}

/**
 * Drops the plot columns if the table does not fit. A plot cannot be wrapped, so it goes first on a
 * narrow terminal.
 */
function withoutPlots({ columns, rows }: Table, maxWidth: number, layout: TextLayout): Table {
  const widths = fitColumnWidths(
    columns,
    [columns.map(({ title }) => title), ...rows],
    layout,
    Infinity,
  );
  const fits = widths.reduce((total, width) => total + width + GAP.length, -GAP.length) <= maxWidth;
  const isKept = (_: unknown, index: number) => fits || columns[index]?.kind !== 'plot';
  return { columns: columns.filter(isKept), rows: rows.map((row) => row.filter(isKept)) };
}

function rowLines(
  row: string[],
  columns: TableColumn[],
  widths: number[],
  layout: TextLayout,
  maxWidth: number,
): string[] {
  const { widthOf, wrap } = layout;
  const [name = '', ...rest] = row;
  // A long name reads better whole, on a line of its own, than broken in its column.
  if (widthOf(name) > (widths[0] ?? 0)) {
    return [...wrap(name, maxWidth), ...rowLines(['', ...rest], columns, widths, layout, maxWidth)];
  }
  const cells = row.map((cell, index) => wrap(cell, widths[index] ?? 0));
  const height = Math.max(...cells.map((lines) => lines.length));
  return Array.from({ length: height }, (_, line) => {
    const padded = cells.map((lines, index) => {
      const content = lines[line] ?? '';
      const space = ' '.repeat(Math.max(0, (widths[index] ?? 0) - widthOf(content)));
      return columns[index]?.kind === 'figure' ? space + content : content + space;
    });
    return padded.join(GAP).trimEnd();
  });
}

export async function toTerminal(
  blocks: readonly Block[],
  colour: boolean,
  terminalWidth = MAX_WIDTH,
): Promise<string> {
  const maxWidth = Math.max(MIN_WIDTH, Math.min(MAX_WIDTH, terminalWidth));
  const layout = await loadTextLayout(JSON.stringify(blocks));
  const { bold, dim } = createColors(colour);
  const wrapText = (text: string, width = maxWidth) => layout.wrap(printable(text), width);

  function linesOf(block: Block): string[] {
    switch (block.kind) {
      case 'answer':
      case 'heading':
        return wrapText(block.text).map(bold);
      case 'paragraph':
        return wrapText(block.text);
      case 'aside':
        return wrapText(block.text).map(dim);
      case 'verbatim':
        return printableLines(block.text);
      case 'list':
        return block.items.flatMap((item) =>
          wrapText(item, maxWidth - 2).map((line, index) => (index === 0 ? '- ' : '  ') + line),
        );
      case 'table': {
        const { columns, rows: cells } =
          maxWidth < MAX_WIDTH ? withoutPlots(block, maxWidth, layout) : block;
        const header = columns.map(({ title }) => printable(title));
        const rows = cells.map((row) => row.map(printable));
        const widths = fitColumnWidths(columns, [header, ...rows], layout, maxWidth);
        return [
          ...rowLines(header, columns, widths, layout, maxWidth).map(dim),
          ...rows.flatMap((row) => rowLines(row, columns, widths, layout, maxWidth)),
        ];
      }
    }
  }

  const parts = blocks.map((block, index) => {
    const before = blocks[index - 1]?.kind;
    const omitsBlankLine =
      !before || before === 'heading' || block.kind === 'aside' || block.kind === 'verbatim';
    return `${omitsBlankLine ? '' : '\n'}${linesOf(block).join('\n')}\n`;
  });
  return parts.join('');
}

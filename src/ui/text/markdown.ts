import type { Block } from './document.js';
import { printable, printableLines } from './printable.js';

/**
 * Escapes Markdown syntax. An underscore inside a word is not markup and is left alone, because
 * task ids are full of them.
 */
function escape(text: string): string {
  return printable(text)
    .replace(/[\\`*[\]<>|&~]|(?<![\p{L}\p{N}_])_+|_+(?![\p{L}\p{N}_])/gu, (found) =>
      found.replace(/./g, '\\$&'),
    )
    .replace(/^(#|[-+](?= ))/, '\\$&');
}

function row(cells: readonly string[]): string {
  return `| ${cells.join(' | ')} |`;
}

function renderBlock(block: Block): string {
  switch (block.kind) {
    case 'answer':
      return `**${escape(block.text)}**`;
    case 'heading':
      return `### ${escape(block.text)}`;
    case 'paragraph':
    case 'aside':
      return escape(block.text);
    case 'verbatim':
      return `\`\`\`\`text\n${printableLines(block.text).join('\n').replace(/`{4,}/g, '```')}\n\`\`\`\``;
    case 'list':
      return block.items.map((item) => `- ${escape(item)}`).join('\n');
    case 'table': {
      const { columns, rows } = block;
      const cell = (content: string, index: number) =>
        columns[index]?.kind === 'plot' && content !== '' ? `\`${content}\`` : escape(content);
      return [
        row(columns.map(({ title }, index) => cell(title, index))),
        row(columns.map(({ kind }) => (kind === 'figure' ? '--:' : '---'))),
        ...rows.map((cells) => row(cells.map(cell))),
      ].join('\n');
    }
  }
}

export function toMarkdown(blocks: readonly Block[]): string {
  return `${blocks.map(renderBlock).join('\n\n')}\n`;
}

/**
 * Keeps a site such as GitHub from turning text into a mention, a reference to an issue or a link.
 * A backslash does not stop those, so a zero-width space is put inside each.
 */
export function withoutAutolinks(markdown: string): string {
  return markdown.replace(/@|#(?=\d)|\bGH-(?=\d)|:(?=\/\/)|www(?=\.)/gi, '$&&#8203;');
}

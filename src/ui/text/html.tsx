/** A document as HTML, for the page and for files. Preact escapes every text. */
import type { ComponentType } from 'preact';
import type { Block } from './document.js';
import { printable, printableLines } from './printable.js';

function Table({ columns, rows }: Extract<Block, { kind: 'table' }>) {
  return (
    <div class="scrolls" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map(({ title, kind }) =>
              title === '' ? (
                <td />
              ) : (
                <th scope="col" class={kind}>
                  {printable(title)}
                </th>
              ),
            )}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells) => (
            <tr>
              {cells.map((cell, index) => (
                <td class={columns[index]?.kind}>{printable(cell)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

type TaskListLink = ComponentType<{ id: string; children: string }>;

function element(block: Block, Link: TaskListLink | undefined) {
  switch (block.kind) {
    case 'heading':
      return <h3>{printable(block.text)}</h3>;
    case 'answer':
    case 'paragraph':
    case 'aside':
      return (
        <p class={block.kind}>
          {Link && block.parts
            ? block.parts.map((part) =>
                typeof part === 'string' ? (
                  printable(part)
                ) : (
                  <Link id={part.list}>{printable(part.words)}</Link>
                ),
              )
            : printable(block.text)}
        </p>
      );
    case 'verbatim':
      return <pre>{printableLines(block.text).join('\n')}</pre>;
    case 'list':
      return (
        <ul>
          {block.items.map((item) => (
            <li>{printable(item)}</li>
          ))}
        </ul>
      );
    case 'table':
      return <Table {...block} />;
  }
}

export function Blocks({ blocks, Link }: { blocks: readonly Block[]; Link?: TaskListLink }) {
  return <>{blocks.map((block) => element(block, Link))}</>;
}

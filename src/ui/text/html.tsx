/** A document as HTML, for the page and for files. Preact escapes every text. */
import type { Block } from './document.js';
import { printable, printableLines } from './printable.js';

function Table({ columns, rows }: Extract<Block, { kind: 'table' }>) {
  return (
    <div class="scrolls" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th scope="col" class={kind}>
                {printable(title)}
              </th>
            ))}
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

function element(block: Block) {
  switch (block.kind) {
    case 'heading':
      return <h3>{printable(block.text)}</h3>;
    case 'answer':
    case 'paragraph':
    case 'aside':
      return <p class={block.kind}>{printable(block.text)}</p>;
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

export function Blocks({ blocks }: { blocks: readonly Block[] }) {
  return <>{blocks.map(element)}</>;
}

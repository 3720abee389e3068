/** A document model that is independent of the output format (terminal, Markdown or HTML). */

export interface TableColumn {
  title: string;
  /**
   * Only `text` columns are wrapped to fit. A `figure` is right-aligned, and a `plot` uses a
   * fixed-width font.
   */
  kind: 'text' | 'figure' | 'plot';
}

/** Words of a sentence that the page links to a list of tasks, by the list's id. */
export interface TaskListMention {
  words: string;
  list: string;
}

export type Block =
  | {
      kind: 'answer' | 'heading' | 'paragraph' | 'aside';
      text: string;
      parts?: (string | TaskListMention)[];
    }
  /** Preformatted text, which is never wrapped. */
  | { kind: 'verbatim'; text: string }
  | { kind: 'list'; items: string[] }
  | { kind: 'table'; columns: TableColumn[]; rows: string[][] };

export interface Field<Row> extends TableColumn {
  /** Returns null for an unknown value. A column that is unknown in every row is left out. */
  cell: (row: Row) => string | null;
}

function field(kind: TableColumn['kind']) {
  return <Row>(title: string, cell: Field<Row>['cell']): Field<Row> => ({ title, kind, cell });
}

export const text = field('text');
export const figure = field('figure');
export const plot = field('plot');

export function table<Row>(rows: readonly Row[], fields: readonly Field<Row>[]): Block[] {
  const columns = fields.filter(({ cell }) => rows.some((row) => cell(row) !== null));
  const cells = rows.map((row) =>
    columns.map(({ cell, kind }) => cell(row) ?? (kind === 'figure' ? '-' : '')),
  );
  return rows.length > 0 ? [{ kind: 'table', columns, rows: cells }] : [];
}

export function section(heading: string, blocks: Block[]): Block[] {
  return blocks.length > 0 ? [{ kind: 'heading', text: heading }, ...blocks] : [];
}

export function aside(note: string): Block {
  return { kind: 'aside', text: note };
}

export function asideWithLinks(...parts: (string | TaskListMention)[]): Block {
  const words = parts.map((part) => (typeof part === 'string' ? part : part.words));
  return { kind: 'aside', text: words.join(''), parts };
}

export function ifKnown<Value>(value: Value | null | undefined, format: (value: Value) => string) {
  return value === null || value === undefined ? null : format(value);
}

/** Writes a search in each format one hit at a time, so that no list of hits is ever held. */
import { stringify } from 'csv-stringify/sync';
import { createColors } from 'picocolors';
import type { Hit, SearchSummary } from '../../../projections/search/search.js';
import { cellName } from '../../../projections/sweep/sweep.js';
import { toMarkdown } from '../text/markdown.js';
import { printable } from '../text/printable.js';
import { toTerminal } from '../text/terminal.js';
import { describeOutcome, describePlace, searchDocument, splitAtMatch } from './search.js';

export type SearchFormatName = 'text' | 'json' | 'markdown' | 'csv';

interface SearchFormat {
  hit(hit: Hit, isFirst: boolean): string;
  end(summary: SearchSummary, hasHits: boolean): string | Promise<string>;
}

const labelOf = (hit: Hit) => `${hit.run} ${describeOutcome(hit)}, ${describePlace(hit)}:`;

function textFormat(colour: boolean): SearchFormat {
  const { bold, dim, red } = createColors(colour);
  const indented = (lines: string[] = []) =>
    lines.map((line) => `    ${dim(printable(line))}\n`).join('');
  return {
    hit(hit) {
      const [start, match, end] = splitAtMatch(hit).map(printable);
      const label = `${bold(printable(cellName(hit)))} ${dim(printable(labelOf(hit)))}`;
      const line = `${start ?? ''}${red(match)}${end ?? ''}`;
      return hit.before
        ? `${label}\n${indented(hit.before)}  > ${line}\n${indented(hit.after)}`
        : `${label} ${line.trimStart()}\n`;
    },
    end: async (summary, hasHits) =>
      `${hasHits ? '\n' : ''}${await toTerminal(searchDocument(summary), colour)}`,
  };
}

const markdownFormat: SearchFormat = {
  hit(hit) {
    const text = [...(hit.before ?? []), hit.context, ...(hit.after ?? [])].join('\n');
    const label = `${cellName(hit)} ${labelOf(hit)}`;
    return `${toMarkdown([
      { kind: 'paragraph', text: label },
      { kind: 'verbatim', text },
    ])}\n`;
  },
  end: (summary) => toMarkdown(searchDocument(summary)),
};

/** JSON.stringify leaves some control characters as they are. Escaping them changes no value. */
function printableJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(
    /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

const JSON_START = '{\n  "hits": [';

const jsonFormat: SearchFormat = {
  hit: (hit, isFirst) => `${isFirst ? JSON_START : ','}\n    ${printableJson(hit)}`,
  end: (summary, hasHits) =>
    `${hasHits ? '\n  ' : JSON_START}],${printableJson(summary, 2).slice('{'.length)}\n`,
};

const CSV_COLUMNS = [
  'run',
  'task',
  'arm',
  'seed',
  'pass',
  'counts',
  'in',
  'part',
  'match',
] as const;
const CSV_HEADER = `${CSV_COLUMNS.join(',')},context\n`;

const csvFormat: SearchFormat = {
  hit(hit, isFirst) {
    const lines = [...(hit.before ?? []), hit.context, ...(hit.after ?? [])];
    const fields = CSV_COLUMNS.map((column) => hit[column]).map((value) =>
      typeof value === 'string' ? printable(value) : value,
    );
    const row = stringify([[...fields, lines.map(printable).join('\n')]], {
      escape_formulas: true,
      cast: { boolean: String },
    });
    return isFirst ? CSV_HEADER + row : row;
  },
  end: (_, hasHits) => (hasHits ? '' : CSV_HEADER),
};

export function searchFormat(name: SearchFormatName, colour: boolean): SearchFormat {
  const formats = { json: jsonFormat, markdown: markdownFormat, csv: csvFormat };
  return name === 'text' ? textFormat(colour) : formats[name];
}

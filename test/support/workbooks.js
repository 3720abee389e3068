// Writes small .xlsx workbooks.
import { strToU8, zipSync } from 'fflate';

const SCHEMAS = 'http://schemas.openxmlformats.org';
const RELATIONSHIP = `${SCHEMAS}/officeDocument/2006/relationships`;
const MAIN = `xmlns="${SCHEMAS}/spreadsheetml/2006/main" xmlns:r="${RELATIONSHIP}"`;

const relationships = (targets) =>
  `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${targets
    .map(
      ([type, target], at) =>
        `<Relationship Id="rId${at}" Type="${RELATIONSHIP}/${type}" Target="${target}"/>`,
    )
    .join('')}</Relationships>`;

/**
 * Each sheet is `{ name, rows, hidden, hiddenLine, merge }`. A cell is a value, or `{ value, format, formula,
 * error }`. `settings` is XML for the workbook's own part.
 */
export function workbook(sheets, settings = '') {
  const formats = ['General'];
  function cellXml(cell, address) {
    if (cell === null) return '';
    const { value, format, formula, error } = typeof cell === 'object' ? cell : { value: cell };
    const type = error ? 'e' : ({ string: 'str', boolean: 'b' }[typeof value] ?? 'n');
    const stored = error ?? (type === 'b' ? Number(value) : value);
    const content = `${formula ? `<f>${formula}</f>` : ''}<v>${stored ?? ''}</v>`;
    return `<c r="${address}" t="${type}" s="${format ? formats.push(format) - 1 : 0}">${content}</c>`;
  }
  function rowXml(cells, at, isHidden) {
    const address = (index) => `${String.fromCharCode(65 + index)}${at + 1}`;
    return `<row r="${at + 1}" hidden="${Number(isHidden)}">${cells.map((cell, index) => cellXml(cell, address(index))).join('')}</row>`;
  }
  const sheetParts = sheets.map(({ rows, merge, hiddenLine }, at) => [
    `xl/worksheets/sheet${at}.xml`,
    `<worksheet ${MAIN}><sheetData>${rows.map((cells, index) => rowXml(cells, index, index + 1 === hiddenLine)).join('')}</sheetData>${
      merge ? `<mergeCells>${merge.replace(/\S+/g, '<mergeCell ref="$&"/>')}</mergeCells>` : ''
    }</worksheet>`,
  ]);
  const list = sheets.map(
    ({ name = 'Sheet1', hidden }, at) =>
      `<sheet name="${name}" sheetId="${at + 1}" r:id="rId${at}" state="${hidden ? 'hidden' : 'visible'}"/>`,
  );
  const codes = formats.map((code, at) => `<numFmt numFmtId="${164 + at}" formatCode="${code}"/>`);
  const styles = formats.map((_, at) => `<xf numFmtId="${164 + at}"/>`);
  const parts = [
    ['_rels/.rels', relationships([['officeDocument', 'xl/workbook.xml']])],
    [
      'xl/workbook.xml',
      `<workbook ${MAIN}><sheets>${list.join('')}</sheets>${settings}</workbook>`,
    ],
    [
      'xl/_rels/workbook.xml.rels',
      relationships([
        ...sheets.map((_, at) => ['worksheet', `worksheets/sheet${at}.xml`]),
        ['styles', 'styles.xml'],
      ]),
    ],
    [
      'xl/styles.xml',
      `<styleSheet ${MAIN}><numFmts>${codes.join('')}</numFmts><cellXfs>${styles.join('')}</cellXfs></styleSheet>`,
    ],
    ...sheetParts,
  ];
  return Buffer.from(zipSync(Object.fromEntries(parts.map(([name, xml]) => [name, strToU8(xml)]))));
}

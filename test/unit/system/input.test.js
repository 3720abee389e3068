import { describe, expect, it } from 'vitest';
import { readYaml } from '../../../src/config/yaml.js';
import { textFile } from '../../../src/system/input/input-file.js';
import { firstJsonLine, jsonValues } from '../../../src/system/input/json.js';
import { jsonLine } from '../../../src/system/json-lines.js';
import { ledgerBeside } from '../../support/formats.js';
import { errorOf } from '../../support/source.js';

const fileOf = (content) => textFile('f', 'f', Buffer.from(content));

describe('bytes as text', () => {
  const TEXT = `${'t,a,1\n'.repeat(50_000)}café\n`;
  it.each([
    ['UTF-8', Buffer.from(TEXT), true],
    ['UTF-8 with a byte order mark', Buffer.from(`\ufeff${TEXT}`), true],
    ['Windows-1252', Buffer.from(TEXT, 'latin1'), false],
  ])('reads %s whose first accent comes late, and keeps its bytes', (_, bytes, isUtf8) => {
    const file = fileOf(bytes);
    expect([file.text === TEXT, file.bytes.equals(bytes), file.isUtf8]).toEqual([
      true,
      true,
      isUtf8,
    ]);
  });

  it('gives UTF-16 the bytes and digest of the same text in UTF-8', () => {
    expect(fileOf(Buffer.from('\ufeffcafé 😀\r\n', 'utf16le'))).toEqual(fileOf('café 😀\r\n'));
  });
});

describe('JSON Lines', () => {
  const rowsOf = (text) => jsonValues(fileOf(text)).map(({ line, value }) => [line, value]);

  it('keeps line numbers past blank lines, comments and null', () => {
    expect(rowsOf('{"a":1}\n\n  \n# note\nnull\n0\n\ufeff{"a":2}')).toEqual([
      [1, { a: 1 }],
      [5, null],
      [6, 0],
      [7, { a: 2 }],
    ]);
  });

  it('names the first broken line, wherever it is', () => {
    for (let good = 1; good < 40; good++) {
      const text = `${'{"a":1}\n\nnull\n'.repeat(good)}{"a":\n{"a":1}\n{\n`;
      expect(() => rowsOf(text)).toThrow(`f, line ${3 * good + 1}: it is not JSON`);
    }
  });

  it('does not end a line at a separator inside a string', () => {
    const row = { text: 'a\u2028# b\u2029// c\u2028```\u2028' };
    expect(firstJsonLine(fileOf(jsonLine(row)))).toEqual(row);
    expect(rowsOf(`\`\`\`\n${jsonLine(row).repeat(2)}\`\`\``)).toEqual([
      [2, row],
      [3, row],
    ]);
  });

  it('writes each value as JSON.stringify does, however many there are', () => {
    const shared = { n: 1 };
    const values = Array(20)
      .fill([null, 0, '', { a: shared, b: shared, c: undefined }])
      .flat();
    expect(values.map(jsonLine)).toEqual(values.map((value) => `${JSON.stringify(value)}\n`));
  });
});

it('names the cause for UTF-16 without a byte order mark', async () => {
  const box = ledgerBeside({ 'f.json': Buffer.from('{"task":"t"}\n'.repeat(2), 'utf16le') });
  expect(await box.refusal('f.json')).toContain('UTF-16');
  expect((await errorOf(readYaml(box.path('f.json')))).hint).toContain('UTF-16');
});

import { deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { searchCompressed } from '../../../../src/formats/ledger-copy/compressed-files.js';
import { ChunkRedactor, TextFinder } from '../../../../src/formats/ledger-copy/text-finder.js';
import { sha256 } from '../../../support/chain.js';

const TEXT = 'p"a\\s/s é&😀 w0rd';
const inJson = (text) => JSON.stringify(text).slice(1, -1);
const asciiJson = (text) =>
  inJson(text).replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
const finder = new TextFinder([TEXT]);

it.each([
  ['as it is', TEXT],
  ['in JSON', inJson(TEXT)],
  ['in JSON in JSON in JSON', inJson(inJson(inJson(TEXT)))],
  ['in ASCII JSON, twice', inJson(asciiJson(TEXT).replace('/', '\\/'))],
  ['in a URL', encodeURIComponent(TEXT)],
  ['in a URL in a URL', encodeURIComponent(encodeURIComponent(TEXT))],
  ['in a form', new URLSearchParams({ '': TEXT }).toString().slice(1)],
  ['in HTML', TEXT.replace('&', '&amp;').replace('"', '&quot;')],
  ['in hex', Buffer.from(TEXT).toString('hex').toUpperCase()],
  ['over two lines', TEXT.replace('w0', 'w\r\n0')],
])('finds a text %s', (_, spelling) => {
  expect(finder.redactText(`<ü ${spelling}>`)).toBe('<ü [redacted:1]>');
});

it.each(['', 'u', 'u:'])('finds a text in base64 after "%s"', (prefix) => {
  for (const encoding of ['base64', 'base64url']) {
    const encoded = Buffer.from(`${prefix}${TEXT}!`).toString(encoding);
    expect(finder.redactText(encoded)).toMatch(/^.{0,3}\[redacted:1\].{0,5}$/);
  }
});

it('removes all of two texts that overlap', () => {
  expect(new TextFinder(['abcdef', 'defghi']).redactText('-abcdefghi-')).toBe('-[redacted:1]-');
});

it('finds a long text, and its lines in a diff', () => {
  const lines = Array.from({ length: 5 }, (_, index) => sha256(String(index)));
  const long = new TextFinder([lines.join('\n')]);
  for (const spelling of [inJson(lines.join('\n')), lines.map((line) => `+${line}`).join('\n')]) {
    expect(long.redactText(spelling).replaceAll('[redacted:1]', '')).not.toMatch(/[0-9a-f]/);
  }
});

it('redacts binary content wherever its chunks end', () => {
  const padding = Buffer.alloc(finder.reach, 0xff);
  const content = Buffer.concat([
    padding,
    Buffer.from(TEXT),
    Buffer.from(TEXT, 'utf16le'),
    padding,
  ]);
  const expected = Buffer.concat([padding, Buffer.from('[redacted:1][redacted:1]\0'), padding]);
  for (let cut = 0; cut <= content.length; cut++) {
    const redactor = new ChunkRedactor(finder);
    const parts = [content.subarray(0, cut), content.subarray(cut)].map((part) =>
      redactor.push(part),
    );
    expect(Buffer.concat([...parts, redactor.end()]).equals(expected)).toBe(true);
  }
});

it('looks inside compressed files, and says when it cannot', () => {
  const header = Buffer.alloc(30);
  header.write('PK\x03\x04\0\0\0\0\x08');
  const zipOf = (...texts) =>
    Buffer.concat(texts.flatMap((text) => [header, deflateRawSync(text)]));
  const search = (file) => searchCompressed(file, finder);
  expect([gzipSync(TEXT), deflateSync(TEXT), zipOf('a', gzipSync(TEXT))].map(search)).toEqual(
    Array(3).fill('found'),
  );
  expect([gzipSync('a'), zipOf('a', 'b')].map(search)).toEqual(['absent', 'absent']);
  expect(search(Buffer.from('fd377a585a000004', 'hex'))).toBe('unknown');
});

import { expect, it } from 'vitest';
import { parseEntry } from '../../../../ledgers/reading/parse-entry.js';
import { chain } from '../../../support/chain.js';

const lineOf = (run, data, ts) => chain()('note', run, data, ts).trimEnd();

it.each([
  ['no run', lineOf(null, { a: 1 })],
  ['a run called null', lineOf('null', { a: 1 })],
  ['data that is not ASCII', lineOf('r-1', { text: 'é 😀 \u2028' })],
  ['spaces around its data', lineOf('r-1', ' { "a" : 1 } ')],
  ['data that looks like the end of a line', lineOf('r-1', { a: '","hash":"', prev: 'b' })],
  ['another key after its data', lineOf('r-1', '{"a":1},"by":{"b":2}')],
  ['a second run after its data', lineOf('r-1', '{"a":1},"run":"r-2"')],
  ['an escape in its time', lineOf('r-1', {}, '2026-12-25T10:00:00\\u002b01:00')],
  ['a long text', lineOf('r-1', { text: 'a'.repeat(5000) })],
])('a line with %s gives what JSON.parse gives', (_, line) => {
  const entry = parseEntry(line, 'l.jsonl');
  expect(entry).toStrictEqual(JSON.parse(line));
  expect(JSON.stringify(entry)).toBe(JSON.stringify(JSON.parse(line)));
});

it.each([
  ['a zero before its seq', lineOf(null, {}).replace('"seq":0', '"seq":00')],
  ['a tab in its time', lineOf(null, {}, '2026-12-25\t10:00')],
  ['unfinished data', lineOf(null, '{"a":')],
  ['two values as its data', lineOf(null, '{},{}')],
])('a line with %s is not JSON', (_, line) => {
  expect(parseEntry(line, 'l.jsonl')).toMatch(/^it is not JSON/);
});

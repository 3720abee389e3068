// A reader must be able to look up each name that the product accepts or writes.
import { expect, it } from 'vitest';
import { eventSchemas } from '../../ledgers/events/events.js';
import { EXPORTERS } from '../../src/formats/exporters.js';
import * as library from '../../src/index.js';
import { JSON_SCHEMAS } from '../../src/json-schemas.js';
import { read } from '../support/manual.js';

/** Every key in a JSON Schema, and every constant, such as a grader's kind. */
function namesIn(schema) {
  if (typeof schema !== 'object' || schema === null) return [];
  const constants = typeof schema.const === 'string' ? [schema.const] : [];
  const keys = Object.keys(schema.properties ?? {});
  return [...constants, ...keys, ...Object.values(schema).flatMap(namesIn)];
}

it.for([
  ['key and grader of a sweep file', namesIn(JSON_SCHEMAS.sweep), 'sweep-file agents graders'],
  ['event type', Object.keys(eventSchemas), 'ledger-format'],
  ['export format', EXPORTERS.map(({ kind }) => kind), 'formats'],
  ['export of the library', Object.keys(library), 'library'],
])('the reference names every %s', ([, names, pages]) => {
  const text = pages
    .split(' ')
    .map((page) => read(`docs/reference/${page}.md`))
    .join('\n');
  const codeAndHeadings = text.match(/```[^]*?```|`[^`]+`|^#.*/gm).join(' ');
  const words = new Set(codeAndHeadings.match(/[\w-]+(\.[\w-]+)?/g));
  expect(names.length).toBeGreaterThan(5);
  expect(names.filter((name) => !words.has(name))).toEqual([]);
});

import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import ts from 'typescript';
import { expect, it } from 'vitest';
import { ROOT } from '../support/command.js';

const LAYERS = ['ledgers', 'projections', 'replay', 'src'];
const PURE_PACKAGES = /^(@stdlib\/|pure-rand\/|zod\/)/;
const IMPURE =
  /\b(Date\.now|new Date\(\)|Math\.random|process\.|performance\.|Intl\.|toLocale|localeCompare|fetch\(|set(Timeout|Interval))/;

const sourceOf = (file) => readFileSync(join(ROOT, file), 'utf8');
const filesIn = (layer) =>
  readdirSync(join(ROOT, layer), { recursive: true })
    .filter((name) => /\.(c?ts|tsx)$/.test(name))
    .map((name) => join(layer, name));

/** Project files as paths from the root, and packages by name. */
function importsOf(file) {
  return ts
    .preProcessFile(sourceOf(file))
    .importedFiles.map(({ fileName }) =>
      fileName.startsWith('.')
        ? { file: relative(ROOT, join(ROOT, dirname(file), fileName)).replace(/\.js$/, '.ts') }
        : { name: fileName },
    );
}

it('imports point one way: src → replay → projections → ledgers', () => {
  const rank = (file) => LAYERS.indexOf(file.split('/')[0]);
  const edges = LAYERS.flatMap(filesIn).flatMap((from) =>
    importsOf(from).map(({ file }) => [from, file]),
  );
  expect(edges.length).toBeGreaterThan(100);
  expect(edges.filter(([from, to]) => to && rank(to) > rank(from))).toEqual([]);
});

it('projections, and all that they import, touch nothing outside', () => {
  const reached = new Set(filesIn('projections'));
  const packages = [];
  for (const from of reached) {
    for (const { file, name } of importsOf(from)) {
      if (file) reached.add(file);
      else packages.push(name);
    }
  }
  expect(reached).toContain('ledgers/events/events.ts');
  expect(packages.filter((name) => !PURE_PACKAGES.test(name))).toEqual([]);
  expect([...reached].filter((file) => IMPURE.test(sourceOf(file)))).toEqual([]);
});
